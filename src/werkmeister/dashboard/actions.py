"""What a page may have done. Each action checks its input, and names the playbook that does it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from werkmeister.base.errors import RefusedError
from werkmeister.base.runs import Run
from werkmeister.dashboard import forms, readings
from werkmeister.lifecycle import runner
from werkmeister.lifecycle.request import Request, Verb
from werkmeister.parts.data import store

Play = tuple[str, dict[str, Any]]
"""A playbook and its variables."""


def create(run: Run, **given: Any) -> Play:
    form = forms.filled_in(run, given)
    # Planning only reads, and rejects bad input without the wait for Ansible.
    runner.preview(run, Request(Verb.UP, form.feature, form.choices, form.start, form.data_from))
    return "up", form.model_dump()


def _plain(playbook: str) -> Callable[..., Play]:
    def action(run: Run, feature: str) -> Play:
        return playbook, {"feature": readings.existing(run, feature).name}

    return action


def restart(run: Run, feature: str, service: str) -> Play:
    return "restart", {"feature": readings.existing(run, feature).name, "services": [service]}


def snapshot(run: Run, feature: str, name: str | None = None) -> Play:
    if name in store.names(run.home):
        raise RefusedError(f'There is a snapshot "{name}" already. Choose another name.')
    return "snapshot", {
        "werkmeister_snapshot_action": "save",
        "werkmeister_snapshot": store.checked_name(name) if name else None,
        "feature": readings.existing(run, feature).name,
    }


def remove(run: Run, feature: str, accepted: str | None = None) -> Play:
    """`accepted` is the digest of the losses that the user saw and agreed to."""
    lost = readings.lost_work(run, feature)
    if lost["work"] and accepted != lost["digest"]:
        listed = "".join(f"\n  {loss}" for loss in lost["work"])
        raise RefusedError(f"{feature} was not removed, since it has work that you did not agree to lose:{listed}")
    return "remove", {"feature": feature, "werkmeister_force": bool(lost["work"])}


def prune(_run: Run, cache: str | None = None) -> Play:
    return "cache", {"werkmeister_cache": cache}


def repair(_run: Run) -> Play:
    return "doctor", {"werkmeister_fix": True, "werkmeister_fail_on_error": False}


ACTIONS: dict[str, Callable[..., Play]] = {
    **{playbook: _plain(playbook) for playbook in ("up", "pause", "down")},
    **{action.__name__: action for action in (create, restart, snapshot, remove, prune, repair)},
}
