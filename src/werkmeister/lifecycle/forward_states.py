"""The states that forwards can be asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from werkmeister.base import settings as home_settings
from werkmeister.base.errors import InputError
from werkmeister.base.runs import Run
from werkmeister.lifecycle import sandboxes
from werkmeister.parts.forwards import leases, report
from werkmeister.planning import needed_forwards
from werkmeister.records import features


def converge(run: Run, name: object, state: str, *, start: bool, names: Sequence[str]) -> dict[str, Any]:
    if name is None and state != "restarted":
        raise InputError('Name the feature whose forwards these are, in "feature".')
    slug = None if name is None else features.locate(run, home_settings.load(run), name).slug
    if state == "restarted":
        leases.restart(run, names, slug)
    elif state != "present":
        leases.release(run, slug or "")
    elif start:
        leases.hold(run, slug or "", needed_forwards.of(sandboxes.resolve(run, name)))
    found = report.listing(run, slug)
    return {"forwards": found, "summary": report.lines(found)}
