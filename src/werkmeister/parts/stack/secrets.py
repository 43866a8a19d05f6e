"""The secrets of a stack's units: those to give, and those that may have been given."""

from __future__ import annotations

from werkmeister.base import files
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.drivers.supervisor import programs
from werkmeister.model.stack import Stack, Unit
from werkmeister.sources import secrets as sources


def of_unit(run: Run, stack: Stack, unit: Unit, *, may_ask: bool = True) -> dict[str, str]:
    return sources.of(run, stack.slug, unit, may_ask=may_ask) if unit.secrets else {}


def handed_over(home: Home, stack: Stack) -> dict[str, str]:
    """The secrets that the stack's processes were last given, whatever their sources say by now."""
    found: dict[str, str] = {}
    for unit in (unit for unit in stack.services if unit.secrets):
        env = files.read_state_or_empty(programs.launch_file(home, stack.program_name(unit.name))).get("env", {})
        found |= {f"{unit.name}.{key}": env[key] for key in unit.secrets if key in env}
    return found


def known(home: Home, stack: Stack) -> dict[str, str]:
    """All to mask. Ask anew each time, since one may be replaced while a log is followed."""
    has_any = any(unit.secrets for unit in stack.units.values())
    return sources.known(home, stack.slug) | handed_over(home, stack) if has_any else {}
