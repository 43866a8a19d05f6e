"""What a page is shown. All of it only reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from werkmeister.base import files, settings
from werkmeister.base.errors import WerkmeisterError
from werkmeister.base.runs import Run
from werkmeister.dashboard import forms
from werkmeister.lifecycle.doctor import audit
from werkmeister.lifecycle.status import report
from werkmeister.model import json_form, work_types
from werkmeister.model.feature import Feature
from werkmeister.model.status import FeatureStatus
from werkmeister.parts.agent import gate
from werkmeister.parts.agent.standards import Standards
from werkmeister.parts.data import store
from werkmeister.parts.data.data import Data
from werkmeister.parts.notes import reading
from werkmeister.parts.stack import logs
from werkmeister.parts.stack.live import LiveStack
from werkmeister.parts.workspace import losses
from werkmeister.records import features

_OLD_LINES = 200
_MOST_LINES = 1000


def existing(run: Run, name: str) -> Feature:
    return features.existing(run, settings.load(run), name)


def _work(feature: FeatureStatus) -> dict[str, Any] | None:
    """The phase is the one that the newest note names, and at the start the first."""
    workspace, phases = feature.workspace, work_types.PHASES.get(feature.work_type or "", ())
    try:
        found = reading.everything(Path(workspace))
        is_gated = bool(gate.state(workspace, Standards(workspace)).denial)
    except (WerkmeisterError, OSError):
        return None
    named = (note.phase for note in reversed(found) if note.stands and note.phase in phases)
    return {
        "phases": phases,
        "phase": next(named, phases[0] if phases else None),
        "waits_for": work_types.NEEDS.get(work_types.GATE_NOTES.get(feature.work_type or "", "")) if is_gated else None,
        "notes": len(found),
        "digest": files.digest(found),
    }


def _feature(run: Run, feature: FeatureStatus) -> dict[str, Any]:
    path, account = Path(feature.workspace), run.env.account
    folder = "~" / path.relative_to(account) if path.is_relative_to(account) else path
    return {**json_form.dump(feature), "work": _work(feature), "folder": str(folder)}


def status(run: Run) -> dict[str, Any]:
    found = report.gather(run)
    shown = [_feature(run, each) for each in found.features]
    return {**json_form.dump(found), "features": shown, "warnings": run.warnings}


def form(run: Run) -> dict[str, Any]:
    return {"schema": forms.schema(run), "warnings": run.warnings}


def notes(run: Run, feature: str) -> list[dict[str, Any]]:
    return [asdict(note) for note in reversed(reading.everything(existing(run, feature).workspace))]


def lost_work(run: Run, feature: str) -> dict[str, Any]:
    found = losses.find(run.env, existing(run, feature).workspace)
    return {"work": found, "digest": files.digest(found)}


def removal(run: Run, feature: str) -> dict[str, Any]:
    """What a removal would take. The data is None if it could not be listed."""
    try:
        data = [part.key for part in Data(run, existing(run, feature).slug).parts()]
    except WerkmeisterError:
        data = None
    return lost_work(run, feature) | {"data": data}


def log_batches(run: Run, feature: str, service: str | None) -> Iterator[list[dict[str, str]]]:
    """The new lines, a few times a second and without end. Of a flood, only the newest."""
    live = LiveStack.of(run, existing(run, feature))
    units = logs.units(live, [service] if service else [])
    batch: list[dict[str, str]] = []
    for name, line in logs.lines(live, units, _OLD_LINES, follow=True):
        if name is not None:
            batch.append({"service": name, "text": line})
            continue
        gap = {"service": "", "text": f"[{len(batch) - _MOST_LINES} lines left out]"}
        yield batch if len(batch) <= _MOST_LINES else [gap, *batch[-_MOST_LINES:]]
        batch = []


PARTS: dict[str, tuple[Callable[[Run], object], float]] = {
    "status": (status, 2),
    "snapshots": (store.listing, 10),
    "doctor": (lambda run: json_form.dump(audit.examine(run)), 60),
}
"""What is kept up to date, with the shortest pause between two looks, in seconds."""
QUERIES: dict[str, Callable[..., object]] = {"form": form, "notes": notes, "removal": removal}
