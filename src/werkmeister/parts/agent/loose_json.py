"""Values out of JSON that no schema has checked. A hook must never fail, so a wrong type reads as empty."""

from __future__ import annotations


def as_map(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_texts(value: object) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str) and item]
