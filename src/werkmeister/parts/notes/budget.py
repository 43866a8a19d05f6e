"""Fitting text into what an agent takes from a hook."""

from __future__ import annotations

LIMIT = 9000
"""Claude Code swaps a hook's text for a short preview at 10,000 characters."""


def size(text: str) -> int:
    """As JavaScript counts, where an emoji is two."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "replace")) // 2


def clip(text: str, room: int, source: str = "") -> str:
    """The text, or its start and a line that says where the rest is."""
    if size(text) <= room:
        return text
    ending = f"\n[Cut short. The rest is in {source}]" if source else "..."
    if size(ending) > room:
        return ""
    start = text[:room].encode("utf-16-le", "replace")[: 2 * (room - size(ending))]
    return start.decode("utf-16-le", "ignore") + ending


def shares(wants: list[int], room: int) -> list[int]:
    """Split the room evenly, and pass what a small part leaves on to the large ones."""
    given = [0] * len(wants)
    for served, index in enumerate(sorted(range(len(wants)), key=wants.__getitem__)):
        given[index] = min(wants[index], max(room, 0) // (len(wants) - served))
        room -= given[index]
    return given
