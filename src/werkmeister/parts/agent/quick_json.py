"""JSON for the gate. `import json` brings in `re` and costs more than the gate's own work; its C half does not."""

from __future__ import annotations


class _Options:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(text: str) -> object:
    text = text.strip()
    try:
        from _json import make_scanner

        value, end = make_scanner(_Options())(text, 0)  # type: ignore[arg-type]
        if end == len(text):
            return value
    except Exception:
        pass
    # Whatever went wrong, the full library has the last word and the better message.
    import json

    return json.loads(text)


def dumps(value: object) -> str:
    """For texts, and maps of them."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dumps(key)}: {dumps(item)}" for key, item in value.items()) + "}"
    try:
        from _json import encode_basestring_ascii
    except ImportError:
        from json.encoder import encode_basestring_ascii
    return encode_basestring_ascii(str(value))


def as_map(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_texts(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str) and item]
