"""Stopping the services that write to a feature's data, and bringing back those that ran."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from werkmeister.base.clock import in_parallel
from werkmeister.base.errors import UnavailableError, WerkmeisterError
from werkmeister.base.runs import Run
from werkmeister.model.facts import Wanted
from werkmeister.model.health import HealthState, PresenceState
from werkmeister.model.stack import Role, Unit
from werkmeister.parts.stack import pausing, readiness, setups
from werkmeister.parts.stack.live import LiveStack
from werkmeister.records import stack_records


def _live(run: Run, slug: str) -> LiveStack | None:
    stack = stack_records.stack(run.home, slug)
    return LiveStack(run, stack) if stack else None


def running(run: Run, slug: str, *, with_done: bool) -> dict[str, bool]:
    """The services that run, and whether each is healthy. `with_done` adds the one-shots that have finished."""
    if not (live := _live(run, slug)):
        return {}
    found = {}
    for unit, health in zip(live.stack.services, in_parallel(live.health, live.stack.services), strict=True):
        if health.state == HealthState.UNKNOWN and live.facts.wanted == Wanted.RUNNING:
            raise UnavailableError(health.reason)
        if health.presence.state == PresenceState.RUNNING or (with_done and health.state == HealthState.HEALTHY):
            found[unit.name] = health.state == HealthState.HEALTHY
    return found


def with_dependants(run: Run, slug: str, names: Collection[str]) -> set[str]:
    """What needs a store writes through it, and might not survive its absence."""
    stack, found = stack_records.stack(run.home, slug), set(names)
    for wave in stack.waves() if stack else ():
        found |= {unit.name for unit in wave if found.intersection(unit.needs)}
    return found


def stop(run: Run, slug: str, names: Collection[str] | None = None) -> None:
    """By default, all of the services."""
    if live := _live(run, slug):
        units = (unit for unit in live.stack.services if names is None or unit.name in names)
        due = [unit for unit in units if live.runtime(unit).was_started]
        # What is stopped may exit with code 0, which must not read as its work being done.
        if ending := {unit.name for unit in due if unit.ends}:
            live.facts.unproven = sorted({*live.facts.unproven, *ending})
            live.facts.finished = sorted(set(live.facts.finished) - ending)
            live.save_facts()
        pausing.halt(live, due)


def _start(live: LiveStack, units: list[Unit], ran: Mapping[str, bool]) -> None:
    due = [unit for unit in units if not live.runtime(unit).presence(unit).is_alive]
    if due:
        live.run.progress(f"start {', '.join(unit.name for unit in due)} again in {live.stack.name}")
    for runtime, own in live.by_runtime(due):
        runtime.start_again(own)
    awaited = [unit for unit in due if ran[unit.name]]
    in_parallel(lambda unit: readiness.wait(live, unit), awaited)
    if awaited:
        live.facts.unproven = sorted(set(live.facts.unproven) - {unit.name for unit in awaited})
        live.save_facts()


def bring_back(run: Run, slug: str, ran: Mapping[str, bool], *, on_new_data: bool = False) -> list[str]:
    """Start what ran and no longer does, in order, and return what went wrong.

    On new data, setup services run in their turn, and the first failure ends it. One that needs a service
    which did not run stays due, for the next `up`.
    """
    live = _live(run, slug)
    if not live or not ran:
        return []
    problems: list[str] = []
    ready = set(ran)
    for wave in live.stack.waves():
        try:
            for unit in wave:
                if on_new_data and unit.role == Role.SETUP and ready.issuperset(unit.needs):
                    setups.converge(live, unit, again=False)
                    ready.add(unit.name)
            _start(live, [unit for unit in wave if unit.name in ran], ran)
        except WerkmeisterError as error:
            problems.append(str(error))
            if on_new_data:
                break
    return problems
