"""The plan: what a feature should be, and which parts of the machine differ from that.

Each part is asked by running its own code in check mode, so the plan cannot disagree with the run.
Imports are most of an unchanged `up`, so what that never needs is imported where it is used.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from werkmeister.base import settings as home_settings
from werkmeister.base.runs import Run
from werkmeister.lifecycle import sandboxes, stack_inputs
from werkmeister.parts import port_slot, registry_file
from werkmeister.parts.agent import agent_files
from werkmeister.parts.caches import provision
from werkmeister.parts.forwards import leases
from werkmeister.parts.routes import proxy
from werkmeister.parts.stack import starting, summary, teardown
from werkmeister.parts.workspace import creation
from werkmeister.planning import needed_forwards
from werkmeister.records import features

Parts = Mapping[str, Callable[[Run], object]]


def _differences(run: Run, parts: Parts, outcome: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """`steps` names the roles that have work. In check mode none may run, and the plan is the change."""
    steps, changes = [], []
    for name, part in parts.items():
        part(preview := run.preview())
        steps += [name] if preview.changes else []
        changes += [change for change in dict.fromkeys(preview.changes) if change not in changes]
    differences = list(dict.fromkeys(change.summary for change in changes))
    result = outcome()
    if run.check and changes:
        run.changes += changes
        result["summary"] = [
            f"{result['feature']} is not as asked. A run would:",
            *(f"  {line}" for line in differences),
        ]
    return {**result, "steps": [] if run.check else steps, "differences": differences}


def up(run: Run, name: object, given: Mapping[str, Any], *, start: bool) -> dict[str, Any]:
    looking = run.preview()
    sandbox = sandboxes.resolve(looking, name, given)
    stack = stack_inputs.plan(looking, sandbox, start=start)
    settings = sandbox.settings
    done: set[str] = set()

    def seed_and_start(run: Run) -> None:
        if given.get("data_from") is not None:
            from werkmeister.parts.data import seeding

            seeding.apply(run, sandbox, stack, given["data_from"])
        done.update(starting.apply(run, sandbox, stack, start=start).done)

    parts: Parts = {
        "registry": lambda run: registry_file.write(run, settings, sandbox.sources),
        "workspace": lambda run: creation.apply(run, sandbox),
        "port_slot": lambda run: port_slot.reserve(run, settings, sandbox.feature),
        "caches": lambda run: provision.apply(run, sandbox, stack, start=start),
        "forwards": lambda run: leases.hold(run, stack.slug, needed_forwards.of(sandbox)) if start else None,
        "proxy": lambda run: proxy.add(run, settings, proxy.planned(sandbox, stack), start=start),
        "agent": lambda run: agent_files.apply(run, agent_files.subject_of(sandbox, stack)),
        "stack": seed_and_start,
    }
    result = _differences(run, parts, lambda: summary.of(stack, done, started=start))
    result["summary"] += needed_forwards.remarks(sandbox)
    with_caches = ["caches"] if any(each.caches for each in sandbox.selection.everything.values()) else []
    # What these two really get, such as the slot, can differ from what the later parts were planned with.
    if {"workspace", "port_slot"} & set(result["steps"]):
        result["steps"] = list(dict.fromkeys([*result["steps"], *with_caches, "proxy", "agent", "stack"]))
    if "proxy" in result["steps"] and "stack" not in result["steps"]:
        result["steps"].append("stack")
    return result


def down(run: Run, name: object, *, remove: bool, volumes: bool, force: bool) -> dict[str, Any]:
    from werkmeister.parts import intercepts
    from werkmeister.parts.workspace import losses, removal

    settings = home_settings.load(run)
    feature = features.locate(run, settings, name)
    exists = bool(feature.intent or feature.problem)
    if remove and exists and not force:
        losses.refuse(feature)
    parts: dict[str, Callable[[Run], object]] = {
        "stack": lambda run: teardown.stop(run, feature, volumes=volumes or remove, forget=remove)
    }
    parts["forwards"] = lambda run: leases.release(run, feature.slug)
    parts["intercept"] = lambda run: intercepts.end(run, feature.slug)
    if remove:
        parts["proxy"] = lambda run: proxy.drop(run, settings, feature.slug)
        parts["workspace"] = lambda run: removal.converge(run, feature, force=True)
        parts["port_slot"] = lambda run: port_slot.release(run, feature)
        title = f"{feature.name} is removed. Its branch is kept."
    else:
        kept = "Its source is kept, and its data is deleted" if volumes else "Its source and data are kept"
        title = f"{feature.name} is down. {kept}."
    result = _differences(run, parts, lambda: {"feature": feature.name, "slug": feature.slug, "summary": [title]})
    if not exists and not result["differences"]:
        result["summary"] = [f"Nothing to do. {features.unknown(run, settings, feature.name)}"]
    return result


def make(run: Run, params: Mapping[str, Any]) -> dict[str, Any]:
    if params["state"] == "present":
        return up(run, params["feature"], params, start=params["start"])
    remove = params["state"] == "absent"
    return down(run, params["feature"], remove=remove, volumes=params["remove_volumes"], force=params["force"])
