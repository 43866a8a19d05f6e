"""Patterns as .gitignore has them, with `{a,b}` too. `fnmatch` needs `re`, which the gate cannot afford."""

from __future__ import annotations


def anchored(pattern: str) -> str:
    """A pattern with no slash before its end holds at any depth."""
    pattern = pattern.strip().rstrip("/")
    return pattern.removeprefix("./").lstrip("/") if "/" in pattern else f"**/{pattern}"


def _alternatives(pattern: str) -> list[str]:
    inside, brace, after = pattern.partition("}")
    before, opening, choices = inside.rpartition("{")
    if not (brace and opening):
        return [pattern]
    return [each for choice in choices.split(",") for each in _alternatives(before + choice.strip() + after)]


def _fits(pattern: str, name: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return pattern == name
    ends = {0}
    for symbol in pattern:
        if symbol == "*":
            ends = set(range(min(ends), len(name) + 1))
        else:
            ends = {end + 1 for end in ends if end < len(name) and symbol in ("?", name[end])}
        if not ends:
            return False
    return len(name) in ends


def _covers(pattern: str, parts: list[str]) -> bool:
    ends = {0}
    for piece in pattern.split("/"):
        if piece == "**":
            ends = set(range(min(ends), len(parts) + 1))
        else:
            ends = {end + 1 for end in ends if end < len(parts) and _fits(piece, parts[end])}
        if not ends:
            return False
    return True


def matches(patterns: list[str], path: str) -> bool:
    """Whether a pattern names the path, or a folder above it."""
    parts = path.split("/")
    return any(_covers(each, parts) for pattern in patterns for each in _alternatives(anchored(pattern)))
