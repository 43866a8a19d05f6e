"""The patterns of standards.json: as in .gitignore, and with `{a,b}`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate

_SPECIAL = re.compile(r"[*?\[\]{}\\]")
_ROUTE_FOLDER = re.compile(r"(?<![^/{,])\[[^/]*\](?![^/},])")
_SPACE_IN_BRACES = re.compile(r"(?<=[{,]) +(?=[^{}]*[{}])| +(?=[,}])")


def anchored(pattern: str) -> str:
    """A pattern with no slash before its end holds at any depth."""
    pattern = pattern.strip().rstrip("/")
    return pattern.removeprefix("./").lstrip("/") if "/" in pattern else f"**/{pattern}"


def _literal_brackets(text: str) -> str:
    return text.replace("[", "[[]")


def _readings(pattern: str) -> set[str]:
    """Next.js and its like put brackets in names. So `[id]` alone is only that name, and `[id].tsx` is that too."""
    pattern = _SPACE_IN_BRACES.sub("", anchored(pattern)) if "{" in pattern else anchored(pattern)
    return {_ROUTE_FOLDER.sub(lambda name: _literal_brackets(name[0]), pattern), _literal_brackets(pattern)}


def _could_match(pattern: str, path: str) -> bool:
    """Whether the path holds the plain text at both ends of the pattern."""
    pieces = _SPECIAL.split(pattern)
    return pieces[0].strip("/") in path and pieces[-1].strip("/") in path


def matches(patterns: Sequence[str], path: str) -> bool:
    """Whether a pattern names the path, or a folder above it."""
    readings = [reading for pattern in patterns for reading in _readings(pattern) if _could_match(reading, path)]
    if not readings:
        return False
    # It takes as long to import as Python does to start, and the gate runs before each edit.
    from wcmatch import glob

    candidates = list(accumulate(path.split("/"), lambda folder, name: f"{folder}/{name}"))
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.CASE
    return bool(glob.globfilter(candidates, readings, flags=flags, limit=0))
