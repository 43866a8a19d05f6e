"""How much memory a feature's services use."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from werkmeister.base.errors import WerkmeisterError
from werkmeister.model.health import Health, HealthState
from werkmeister.model.stack import Unit
from werkmeister.parts.stack.live import LiveStack


def of(live: LiveStack, unit: Unit, health: Health) -> int | None:
    """In bytes, with all that the service has started. None if it could not be found out, which is never 0."""
    if health.state == HealthState.UNKNOWN:
        return None
    if not health.presence.is_alive:
        return 0
    with suppress(WerkmeisterError):
        return live.runtime(unit).memory(unit, health.presence)
    return None


def total(sizes: Iterable[int | None]) -> int | None:
    known = list(sizes)
    return None if None in known else sum(filter(None, known))
