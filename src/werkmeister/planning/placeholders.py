"""`{service}` and its kin in environment values. Whatever is not one of them arrives as typed."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection

from werkmeister.base.errors import nearest

_PLACEHOLDER = re.compile(r"(\\|\$)?\{([A-Za-z0-9_.-]+)\}")
FIELDS = ("url", "public_url", "host", "port")


def _split(word: str, known: Collection[str]) -> tuple[str, str] | None:
    name, _dot, part = word.rpartition(".")
    if word in known:
        return word, ""
    return (name, part) if name in known and part in FIELDS else None


def _is_doubled(match: re.Match[str]) -> bool:
    """`{{name}}` is some other tool's template."""
    start, end = match.span()
    return not match[1] and match.string[start - 1 : start] == "{" and match.string[end : end + 1] == "}"


def expand(value: str, known: Collection[str], look_up: Callable[[str, str], str]) -> str:
    """Replace each placeholder of a `known` name with `look_up(name, field)`."""

    def replacement(match: re.Match[str]) -> str:
        parts = _split(match[2], known)
        if parts is None or match[1] == "$" or _is_doubled(match):
            return match[0]
        return match[0][1:] if match[1] else look_up(*parts)

    return _PLACEHOLDER.sub(replacement, value) if "{" in value else value


def near_misses(value: str, known: Collection[str]) -> list[tuple[str, str]]:
    """Each unknown placeholder that is close to a known one, with that one."""
    found = []
    for match in _PLACEHOLDER.finditer(value):
        if not match[1] and not _is_doubled(match) and _split(match[2], known) is None:
            name, dot, part = match[2].partition(".")
            close, field = nearest(name, known, 0.75), nearest(part, FIELDS) if dot else ""
            if close and field is not None:
                found.append((match[2], f"{close}{dot}{field}"))
    return found
