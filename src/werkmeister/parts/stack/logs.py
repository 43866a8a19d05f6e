"""The logs of several services as one stream, with secrets masked."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

from werkmeister.base import masking
from werkmeister.model.stack import Role, Unit
from werkmeister.parts.stack.live import LiveStack

_PAUSE = 0.25


def units(live: LiveStack, names: Sequence[str]) -> list[Unit]:
    """The named ones, or else all that can have a log."""
    return [live.unit(name) for name in names] or [unit for unit in live.stack.units.values() if unit.role != Role.TOOL]


def lines(live: LiveStack, units: Sequence[Unit], tail: int, *, follow: bool) -> Iterator[tuple[str | None, str]]:
    """Each line with its service's name. While following, a pause gives (None, ""), so that a reader can stop."""
    readers = []
    for unit in units:
        # In this order, a line that is written between the two is shown twice, and not never.
        readers.append((unit, live.runtime(unit).follow_log(unit)))
        yield from ((unit.name, line) for line in live.runtime(unit).last_lines(unit, tail).splitlines())
    while follow:
        for unit, read in readers:
            if new := read():
                values = live.runtime(unit).log_secrets(unit)
                yield from ((unit.name, masking.mask(line, values)) for line in new)
        yield None, ""
        time.sleep(_PAUSE)
