"""Pausing: a feature's services end, which frees their memory, and its containers, slot, routes and data stay."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from werkmeister.base import settings as home_settings
from werkmeister.base.clock import in_parallel
from werkmeister.base.runs import Run
from werkmeister.drivers.containers import labels
from werkmeister.drivers.supervisor import programs
from werkmeister.model.facts import Wanted
from werkmeister.model.health import PresenceState
from werkmeister.model.stack import RuntimeKind, Unit
from werkmeister.parts.stack import teardown
from werkmeister.parts.stack.live import LiveStack
from werkmeister.records import features


def halt(live: LiveStack, units: Sequence[Unit]) -> None:
    """End units, each before those that it needs, so that it can still finish its writes."""
    names = {unit.name for unit in units}
    for wave in reversed(list(live.stack.waves())):
        in_parallel(lambda unit: live.runtime(unit).halt(unit), [unit for unit in wave if unit.name in names])


def pause(run: Run, name: object) -> dict[str, Any]:
    feature = features.existing(run, home_settings.load(run), name)
    with run.lock("feature", feature.slug):
        live = LiveStack.of(run, feature)
        containers = live.containers
        found = containers.docker.containers(containers.labels) if live.facts.uses_docker else []
        awake = [each for each in found if each.state not in ("exited", "created", "dead")]
        live.facts.wanted = Wanted.PAUSED
        live.save_facts()
        alive = (unit for unit in live.stack.services if unit.runtime == RuntimeKind.PROCESS or awake)
        due = [
            unit
            for unit in alive
            if live.runtime(unit).presence(unit).state in (PresenceState.RUNNING, PresenceState.PAUSED)
        ]
        for unit in due:
            if unit.runtime == RuntimeKind.CONTAINER:  # Processes are announced when they are retired.
                run.will(f"stop {unit.name}")
        halt(live, [] if run.check else due)
        # What is left: one-off commands, services that crash in a loop, and the relay.
        names = {unit.name for unit in due}
        for each in awake:
            if (each.is_one_off or each.labels.get(labels.SERVICE) not in names) and run.will(f"stop {each.name}"):
                teardown.stop_container(containers.docker, each)
        programs.retire(run, programs.names(run.home, f"{feature.slug}."))
    title = f"{feature.name} is paused. It uses no memory, and keeps its data and slot {live.stack.slot}."
    summary = [f"A run would pause {feature.name}." if run.check and run.changes else title]
    return {"feature": feature.name, "slug": feature.slug, "slot": live.stack.slot, "summary": summary}
