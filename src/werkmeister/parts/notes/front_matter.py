"""The flat `key: value` lines at the top of a note.

They are not read as YAML. People and agents write lines such as `title: Fix: the cart`, which YAML refuses, and the
gate may read a thousand notes before one edit.
"""

from __future__ import annotations

_CLOSERS = {'"': '"', "'": "'", "[": "]", "{": "}"}
_NULLS = ("~", "null")


def split(text: str) -> tuple[list[str], str]:
    """The lines of the front matter, and the body."""
    if "\0" in text:
        raise ValueError("it is not text")
    first, _newline, rest = text.lstrip().partition("\n")
    if first.rstrip() != "---":
        return [], text
    lines = rest.split("\n")
    for index, line in enumerate(lines):
        if line.rstrip() in ("---", "..."):
            return lines[:index], "\n".join(lines[index + 1 :])
    raise ValueError("its front matter has no closing ---")


def _is_open(value: str) -> bool:
    return value[:1] in _CLOSERS and _CLOSERS[value[0]] not in value[1:]


def fields(lines: list[str]) -> dict[str, str]:
    """Each key with its value as it was typed, further lines included."""
    found: dict[str, str] = {}
    key, margin = "", 0
    for line in lines:
        bare = line.lstrip()
        # Between quotes, a # begins no comment.
        if not bare or (bare[0] == "#" and not (key and found[key][:1] in "\"'" and _is_open(found[key]))):
            continue
        if not key:
            margin = len(line) - len(bare)
        elif len(line) - len(bare) > margin or bare[0] in "-]}":
            found[key] = f"{found[key]}\n{bare}".lstrip()
            continue
        key, colon, value = bare.partition(":")
        key = key.strip("\"' \t").lower()
        if not colon or not key or key[0] in "{[-":
            raise ValueError(f'"{bare[:60]}" is not a line of the form key: value')
        if key in found:
            raise ValueError(f"it sets {key} twice")
        value = value.strip()
        found[key] = "" if value[:1] == "#" else value
    for key, value in found.items():
        if _is_open(value):
            raise ValueError(f"its {key} has no closing {_CLOSERS[value[0]]}")
    return found


def word(value: str) -> str:
    """A one-word value, without its quotes, comment and capitals. Empty means that there is none."""
    value = value.partition("\n")[2] if value[:1] in ("|", ">") else value
    value = value.partition("#")[0].strip().strip("\"'").strip().lower()
    return "" if value in _NULLS else value
