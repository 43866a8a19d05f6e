"""Properties of the parsers that Werkmeister wrote itself. The examples are the same on every run."""

import os
import string
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from werkmeister.base import decoding
from werkmeister.base.documents import formats, schemas, validation
from werkmeister.base.environment import Environment
from werkmeister.base.errors import InputError
from werkmeister.model import places
from werkmeister.parts.account import blocks, exports
from werkmeister.parts.notes import front_matter, ledger, reading
from werkmeister.planning import placeholders

fuzz = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "100")),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def made_of(*pieces, most=12):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


KNOWN = ["api", "api.v2", "web-1", "url"]
names = st.sampled_from(KNOWN)
fields = st.sampled_from(["", *placeholders.FIELDS])
noise = made_of("{", "}", "$", "\\", ".", " ", "\n", "é", "%s", "\\1", "{other}", "${api}", "{{api}}")


def placeholder(name, field):
    return f"{{{name}.{field}}}" if field else f"{{{name}}}"


@fuzz
@given(st.lists(st.tuples(noise, names, fields, st.booleans()), max_size=4), noise)
def test_placeholders_expand_once_or_lose_their_backslash_and_all_else_is_kept(parts, last):
    def look_up(name, field):
        return f"<{name}|{field}|{{api}}\\1>"

    typed = expected = ""
    for before, name, field, is_escaped in parts:
        typed += f"{before}:" + "\\" * is_escaped + placeholder(name, field)
        expected += f"{before}:" + (placeholder(name, field) if is_escaped else look_up(name, field))
    assert placeholders.expand(typed + last, KNOWN, look_up) == expected + last


@fuzz
@given(names, fields, st.integers(1, 20), made_of("a", "s", ".", "_", most=2), st.integers(0, 1))
def test_a_near_miss_is_left_as_typed_and_what_is_suggested_expands(name, field, place, added, dropped):
    right = placeholder(name, field)
    place = min(place, len(right) - 2)
    typed = right[:place] + added + right[place + dropped :]
    for wrong, suggested in placeholders.near_misses(typed, KNOWN):
        assert placeholders.expand(typed, KNOWN, lambda *_: "X") == typed == f"{{{wrong}}}"
        assert placeholders.expand(f"{{{suggested}}}", KNOWN, lambda *_: "X") == "X"


DOTFILE = Path(".zshrc")
BLOCK = blocks.text("new")
OLD_BLOCKS = [blocks.text("old"), "# >>> sandbox config >>>\r\nold\r\n  # <<< sandbox config <<<\r\n"]
users_text = made_of("\n", "\r\n", "\f", "\x85", "\u2028", "\udcff", " ", "alias a=b", "# >>> conda config >>>", "#")
users_lines = users_text.map(lambda text: text and f"{text}\n")


def with_block(text, block, **options):
    lines = blocks.split(text)
    return blocks.replaced(lines, blocks.find(DOTFILE, lines) or (), block, **options)


@fuzz
@given(users_text, st.booleans())
def test_a_block_is_added_once_and_taking_it_out_leaves_the_users_text(text, on_top):
    added = with_block(text, BLOCK, on_top=on_top)
    assert added.startswith(BLOCK) if on_top else added.endswith(BLOCK)
    assert with_block(added, BLOCK, on_top=on_top) == added
    assert with_block(added, "") in (text, f"{text}\n")


@fuzz
@given(users_lines, st.sampled_from(OLD_BLOCKS), users_text, st.booleans())
def test_a_block_of_either_generation_is_replaced_where_it_stands(before, old, after, on_top):
    assert with_block(before + old + after, BLOCK, on_top=on_top) == before + BLOCK + after


@fuzz
@given(st.lists(st.sampled_from([blocks.BEGIN, blocks.END, "mine", f"echo '{blocks.END}'", ""]), max_size=6))
@example([blocks.BEGIN, blocks.END] * 2)
def test_markers_that_are_not_one_pair_are_refused_with_a_line_number(lines):
    text = "".join(f"{line}\n" for line in lines)
    if [line for line in lines if line in (blocks.BEGIN, blocks.END)] in ([], [blocks.BEGIN, blocks.END]):
        assert with_block(text, BLOCK).count(BLOCK) == 1
    else:
        with pytest.raises(InputError, match=r"^\.zshrc, lines? \d"):
            with_block(text, BLOCK)


shell_words = made_of("/a", "~", "~/", ":", "$HOME", "${HOME}", "$", "\\", "\\ ", "#", " #", "é", "'", '"', most=4)
quoted_words = st.tuples(st.sampled_from(["", "'", '"']), shell_words).map(lambda pair: pair[0] + pair[1] + pair[0])


@fuzz
@given(st.lists(quoted_words, min_size=1, max_size=3).map("".join))
@example("/a:~/a")
def test_an_export_that_is_taken_over_has_the_value_that_a_shell_gives_it(written):
    line = f"export SANDBOX_ROOT={written}\n"
    (export,) = exports.find(Environment.of_process(), DOTFILE, [line])
    if export.value is not None:
        script, env = f'{line}printf %s "$SANDBOX_ROOT"', {"HOME": os.path.expanduser("~")}
        assert subprocess.run(["/bin/sh", "-c", script], env=env, capture_output=True).stdout.decode() == export.value


def write_note(tmp_path, content):
    path = ledger.FOLDER / "001-finding-x.md"
    (tmp_path / ledger.FOLDER).mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_bytes(content)
    return str(path)


scraps = made_of("---", "\n", "\r", "status", ":", ": ", " ", "- ", "#", "[", "]", '"', "'", "|", "open", "\0", most=20)


@fuzz
@given(st.binary() | scraps.map(str.encode) | scraps.map(lambda text: f"---\n{text}\n---\n".encode()))
def test_any_note_is_read_or_has_a_problem_and_deciding_it_works_or_is_refused(tmp_path, content):
    path = write_note(tmp_path, content)
    if reading.read(tmp_path, path).problem:
        with pytest.raises(InputError, match="Correct the file"):
            ledger.decide(tmp_path, 1)
        assert (tmp_path / path).read_bytes() == content
    else:
        assert ledger.decide(tmp_path, 1).status == "decided"


prose = made_of("word ", "status: open", "\n", "#", "# ", "- ", "---", "'", '"', "[", "{", ": ", "é", "x" * 70 + " ")
values = st.recursive(
    prose | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("status"), inner),
    max_leaves=3,
)
heads = st.fixed_dictionaries(
    {"status": st.sampled_from(places.STATUSES)}, optional={"about": values, "refs": values, "why": values}
)


@fuzz
@given(heads, prose, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
@example({"status": "open", "about": "see: " + "x" * 80 + " #12"}, "", "\n", "utf-8")
def test_front_matter_that_yaml_wrote_is_read_and_deciding_changes_only_its_status(tmp_path, head, body, end, coding):
    text = f"---\n{yaml.safe_dump(head, allow_unicode=True)}---\n{body}"
    path = write_note(tmp_path, text.replace("\n", end).encode(coding))
    note = reading.read(tmp_path, path)
    assert (note.problem, note.status) == (None, head["status"])
    ledger.decide(tmp_path, 1)
    lines, kept = front_matter.split(decoding.text_of((tmp_path / path).read_bytes()))
    assert (yaml.safe_load("\n".join(lines)), kept) == ({**head, "status": "decided"}, body)


MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
amounts = st.decimals(0, 99_999, places=2) | st.integers(0, 999_999_999)


@fuzz
@given(st.lists(st.tuples(amounts, st.sampled_from(list(MILLISECONDS))), min_size=1), made_of(" "), st.booleans())
def test_a_duration_is_the_sum_of_its_parts(parts, gap, is_upper):
    text = gap.join(f"{amount}{gap}{unit}" for amount, unit in parts)
    expected = float(sum(amount * MILLISECONDS[unit] for amount, unit in parts)) / 1000
    assert formats.seconds(text.upper() if is_upper else text) == pytest.approx(expected)


@fuzz
@given(amounts, st.sampled_from([" ", "-", ",", "e", "_", "x", ":", ". "]), amounts, st.sampled_from(["", "s", "d"]))
def test_two_numbers_with_no_unit_between_them_are_no_duration(first, between, second, unit):
    with pytest.raises(ValueError, match=r"\d"):
        formats.seconds(f"{first}{between}{second}{unit}")


numbers = st.integers(-2, 70_000) | st.sampled_from([0, 1, 443, 65_535, 65_536])


@fuzz
@given(
    st.sampled_from(["", "http://", "https://", "postgres://me:p%40ss:1@"]),
    st.sampled_from(["[::1]", "10.0.0.1"]) | st.text(string.ascii_lowercase + "0.-", min_size=1),
    numbers,
    st.sampled_from(["", "/", "/v1/", "/a?b=c:1"]),
)
def test_an_address_is_read_as_urllib_reads_it_and_its_port_is_in_range(scheme, host, port, path):
    address = f"{scheme}{host}:{port}{path}"
    if not 0 < port < 65_536:
        with pytest.raises(ValueError, match=str(port)):
            formats.upstream(address)
        return
    found = formats.upstream(address)
    theirs = urlsplit(found.url)
    assert (found.host, found.port) == (host, port)
    assert (found.scheme, found.port, found.path) == (theirs.scheme, theirs.port, theirs.path.rstrip("/"))
    assert formats.upstream(found.url) == found


def read_port(text):
    schema = schemas.mapping("", port=schemas.port(""))
    return validation.validate("file", {"port": text}, {"port": 1}, schema).data["port"]


@fuzz
@given(numbers, st.sampled_from(["{}", " {} ", "{}.0", "{:06}"]))
def test_a_port_is_read_as_written_or_refused_with_its_line(number, form):
    if 0 < number < 65_536:
        assert read_port(form.format(number)) == number
    else:
        with pytest.raises(InputError, match=r"^file, line 1: port is -?\d+, but must be at"):
            read_port(form.format(number))


@fuzz
@given(st.text() | made_of("0", "8", "80", ".", "-", "+", " ", "_", "e", "x", ":", "²", "٨", "9" * 5000, most=4))
def test_any_text_is_a_port_in_range_or_an_input_error(text):
    with suppress(InputError):
        assert read_port(text) == float(text)
        assert 0 < read_port(text) < 65_536
