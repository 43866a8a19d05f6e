from hypothesis import given
from hypothesis import strategies as st

from werkmeister.planning import placeholders

pieces = st.lists(st.sampled_from(["{", "}", "$", "\\", "api", ".url", ".", "other", " ", '"'])).map("".join)


@given(pieces | st.text())
def test_text_with_no_known_name_is_never_changed(value):
    assert placeholders.expand(value, ["unmentioned-service"], lambda *_: "X") == value


@given(pieces, pieces)
def test_a_placeholder_between_spaces_expands_whatever_surrounds_it(before, after):
    assert " <db url> " in placeholders.expand(
        f"{before} {{db.url}} {after}", ["db", "api"], lambda *parts: "<{} {}>".format(*parts)
    )
