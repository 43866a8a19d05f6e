"""Which services do not run the worktree's code, and why. It writes nothing and runs no secret command."""

from __future__ import annotations

from contextlib import suppress

from werkmeister.base.errors import WerkmeisterError
from werkmeister.model.facts import Wanted
from werkmeister.model.stack import Role, Unit
from werkmeister.parts.stack import setup_stamps
from werkmeister.parts.stack.live import LiveStack


def _own(live: LiveStack, unit: Unit) -> str | None:
    with suppress(WerkmeisterError):
        if unit.role == Role.SETUP:
            return setup_stamps.difference(live, unit, may_ask=False)
        return live.runtime(unit).stale_source(unit)
    return None


def reasons(live: LiveStack) -> dict[str, str]:
    """By service. A setup service that is due makes stale all that `up` would restart after it."""
    found: dict[str, str] = {}
    setups = {name for name, unit in live.stack.units.items() if unit.role == Role.SETUP}
    for wave in live.stack.waves() if live.facts.wanted == Wanted.RUNNING else ():
        for unit in (unit for unit in wave if unit.role != Role.TOOL):
            earlier = next((found[name] for name in unit.needs if name in setups and name in found), None)
            if reason := earlier or _own(live, unit):
                found[unit.name] = reason
    return {name: reason for name, reason in found.items() if name not in setups}
