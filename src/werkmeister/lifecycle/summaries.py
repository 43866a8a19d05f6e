"""What a run of the table says at its end: what it did, or in one sentence what it would do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from werkmeister.base.runs import Change
from werkmeister.lifecycle.plan import Plan
from werkmeister.lifecycle.request import Verb
from werkmeister.lifecycle.steps import Values
from werkmeister.lifecycle.table import ENDING, Part
from werkmeister.records import features

_MOST_NAMED = 8


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _listed(items: Sequence[str]) -> str:
    *first, last = items if len(items) <= _MOST_NAMED else [*items[:_MOST_NAMED], f"{len(items) - _MOST_NAMED} more"]
    return f"{', '.join(first)} and {last}" if first else last


def _of_new_feature(plan: Plan) -> str:
    worktrees = sum(not checkout.linked for checkout in plan.sandbox.checkouts.values())
    started = [unit.name for unit in plan.stack.services] if plan.request.start else []
    made = f"{_counted(worktrees, 'worktree')}, slot {plan.stack.slot}"
    return f"Would create {plan.feature.name}: {made}, and start {_listed(started or ['nothing'])}."


def of_changes(plan: Plan, changes: Sequence[Change]) -> str:
    """Actions are named, and files only counted."""
    if plan.request.verb is Verb.UP and not plan.feature.intent:
        return _of_new_feature(plan)
    actions = list(dict.fromkeys(change.summary for change in changes if not change.path))
    paths = {change.path for change in changes if change.path}
    said = [*([_listed(actions)] if actions else []), *([f"update {_counted(len(paths), 'file')}"] if paths else [])]
    return f"Would change {plan.feature.name}: {', and '.join(said)}."


def of_result(plan: Plan, values: Mapping[Part, Values], *, changed: bool) -> list[str]:
    if plan.request.verb not in ENDING:
        return list(values[Part.STACK]["summary"])
    feature = plan.feature
    if not (feature.intent or feature.problem or changed):
        return [f"Nothing to do. {features.unknown(plan.run, plan.settings, feature.name)}"]
    if plan.request.verb is Verb.REMOVE:
        return [f"{feature.name} is removed. Its branch is kept.", *values[Part.WORKSPACE]["summary"]]
    kept = (
        "Its source is kept, and its data is deleted" if plan.request.remove_volumes else "Its source and data are kept"
    )
    return [f"{feature.name} is down. {kept}."]
