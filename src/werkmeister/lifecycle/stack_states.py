"""The states that a stack can be asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from werkmeister.base import settings as home_settings
from werkmeister.base.runs import Run
from werkmeister.lifecycle import sandboxes, stack_inputs
from werkmeister.parts.data import seeding
from werkmeister.parts.stack import starting, summary, teardown
from werkmeister.parts.stack.live import LiveStack
from werkmeister.parts.workspace import losses
from werkmeister.planning import needed_forwards
from werkmeister.records import features, stack_records
from werkmeister.sources import secret_commands


def present(
    run: Run, name: object, *, start: bool, restart: Sequence[str] | None = None, data_from: object = None
) -> dict[str, Any]:
    """`restart` names the services to start anew even if they are well; an empty one means all."""
    sandbox = sandboxes.resolve(run, name)
    before = stack_records.facts(run.home, sandbox.feature.slug).on_ipv6
    stack = stack_inputs.plan(run, sandbox, start=start)
    chosen = [LiveStack(run, stack).unit(name) for name in restart] if restart else stack.services
    again = [unit.name for unit in chosen] if restart is not None else []
    if restart is not None:
        run.delete(secret_commands.kept_path(run.home, stack.slug))
    seeding.apply(run, sandbox, stack, data_from)
    live = starting.apply(run, sandbox, stack, start=start, restart=again)
    result = summary.of(live.stack, live.done, started=start)
    result["summary"] += needed_forwards.remarks(sandbox)
    return {**result, "moved": live.facts.on_ipv6 != before}


def stopped(run: Run, name: object, *, volumes: bool, forget: bool, force: bool) -> dict[str, Any]:
    feature = features.locate(run, home_settings.load(run), name)
    if forget and not force and feature.intent:
        losses.refuse(feature)
    teardown.stop(run, feature, volumes=volumes or forget, forget=forget)
    return {"feature": feature.name, "slug": feature.slug}
