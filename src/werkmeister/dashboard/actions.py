"""What a page may have done. Each action checks its input, and returns the operation that does it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from werkmeister.base.errors import RefusedError
from werkmeister.base.runs import Run
from werkmeister.dashboard import forms, readings
from werkmeister.lifecycle.operations import Converge, Operation, PruneCaches, Repair, SaveSnapshot
from werkmeister.lifecycle.request import Request, Verb
from werkmeister.parts.data import store


def create(run: Run, **given: Any) -> Operation:
    return Converge(forms.filled_in(run, given).request)


def up(run: Run, feature: str) -> Operation:
    return Converge(Request(Verb.UP, readings.existing(run, feature).name, choices={}))


def pause(run: Run, feature: str) -> Operation:
    return Converge(Request(Verb.PAUSE, readings.existing(run, feature).name))


def down(run: Run, feature: str) -> Operation:
    return Converge(Request(Verb.DOWN, readings.existing(run, feature).name))


def restart(run: Run, feature: str, service: str) -> Operation:
    return Converge(Request(Verb.RESTART, readings.existing(run, feature).name, services=[str(service)]))


def snapshot(run: Run, feature: str, name: str | None = None) -> Operation:
    if name in store.names(run.home):
        raise RefusedError(f'There is a snapshot "{name}" already. Choose another name.')
    checked = store.checked_name(name) if name else None
    return SaveSnapshot(readings.existing(run, feature).name, checked)


def remove(run: Run, feature: str, accepted: str | None = None) -> Operation:
    """`accepted` is the digest of the losses that the user saw and agreed to."""
    lost = readings.lost_work(run, feature)
    if lost["work"] and accepted != lost["digest"]:
        listed = "".join(f"\n  {loss}" for loss in lost["work"])
        raise RefusedError(f"{feature} was not removed, since it has work that you did not agree to lose:{listed}")
    return Converge(Request(Verb.REMOVE, feature, force=bool(lost["work"])))


def prune(_run: Run, cache: str | None = None) -> Operation:
    return PruneCaches(None if cache is None else str(cache))


def repair(_run: Run) -> Operation:
    return Repair()


_ALL: tuple[Callable[..., Operation], ...] = (create, up, pause, down, restart, snapshot, remove, prune, repair)
ACTIONS = {action.__name__: action for action in _ALL}
