"""Reading and writing a workspace's `.werkmeister/workspace.yml`."""

from __future__ import annotations

from pathlib import Path

from werkmeister.base import rendering
from werkmeister.base.documents import loading, parsing
from werkmeister.base.errors import InputError
from werkmeister.base.runs import Run
from werkmeister.model.intent import KEYS, SCHEMA, Intent, from_data
from werkmeister.model.places import FOLDERS


def path_in(workspace: Path) -> Path:
    """The file that is there, under either generation's name; else where a new one goes."""
    candidates = [loading.find(workspace / folder / "workspace.yml") for folder in FOLDERS]
    return next((path for path in candidates if path.exists()), candidates[0])


def read(run: Run, workspace: Path) -> Intent | None:
    document = loading.load(run, path_in(workspace), SCHEMA)
    if not document.data:
        return None
    if not document.data.get("feature"):
        raise InputError(f"{document.where('feature')} is missing. Set it to the feature's name.")
    return from_data(document.data)


def write(run: Run, workspace: Path, intent: Intent) -> None:
    """Write the file if its meaning differs, so that a user's comments last as long as they can."""
    current, path = read(run.preview(), workspace), path_in(workspace)
    target = path if path.parent.name == FOLDERS[0] else workspace / FOLDERS[0] / "workspace.yml"
    if current and current.written() == intent.written() and path == target:
        return
    # Keys that we do not know are still somebody's.
    written = parsing.parse(loading.read(path) or b"", str(path))[0] if current else {}
    others = {key: value for key, value in written.items() if key not in (*KEYS, "version")}
    data = {"version": 1, **intent.written(), **others}
    run.write(target, text := rendering.to_yaml(data) + "\n")
    if not others and not run.check:
        loading.remember(run, target, text, data, SCHEMA)
