"""Caches as lines of text."""

from __future__ import annotations

from collections.abc import Sequence

from werkmeister.base.tables import amount, columns
from werkmeister.model.status import CacheStatus

HEADINGS = ("CACHE", "SIZE", "AGE", "LAST WRITE", "IN USE BY", "WHERE")
_AS_OF = 600


def _span(seconds: int) -> str:
    unit, length = next((each for each in (("d", 86400), ("h", 3600), ("m", 60)) if seconds >= each[1]), ("s", 1))
    return f"{seconds // length}{unit}"


def _cells(row: CacheStatus) -> tuple[str, ...]:
    size = "not measured" if row.size is None else amount(row.size)
    return (
        row.name,
        f"{size} ({_span(row.measured)} ago)" if row.measured and row.measured > _AS_OF else size,
        "-" if row.age is None else _span(row.age),
        "-" if row.idle is None else f"{_span(row.idle)} ago",
        ", ".join(row.used_by) or "-",
        f"volume {row.location}" if row.kind == "volume" else row.location,
    )


def lines(rows: Sequence[CacheStatus]) -> list[str]:
    """No lines for no rows."""
    problems = dict.fromkeys(f"{row.name}: {row.error}" for row in rows if row.error)
    return [*columns([HEADINGS, *map(_cells, rows)]), *problems] if rows else []
