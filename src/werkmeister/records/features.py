"""Which features a home has, and where each one lives."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from werkmeister.base import files, names
from werkmeister.base.errors import InputError, WerkmeisterError, attempting, suggest
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.base.settings import Settings
from werkmeister.model import intent as intents
from werkmeister.model.feature import Feature
from werkmeister.records import intent_file, slot_ledger


def record_path(home: Home, slug: str) -> Path:
    """The home's copy of the intent, which outlives a deleted workspace file, and what was copied in."""
    return home.feature(slug) / "workspace.json"


def record(home: Home, slug: str) -> dict[str, Any]:
    return files.read_state_or_empty(record_path(home, slug))


def _folder(run: Run, settings: Settings, slug: str) -> Path:
    """A workspace stays where it was made, even after workspaces_root has changed."""
    made = record(run.home, slug).get("workspace")
    return Path(made) if made and os.path.isdir(made) else settings.workspaces_root / slug


def _is_foreign(run: Run, feature: Feature) -> bool:
    other = feature.intent and feature.intent.home
    return bool(other and other != str(run.home.path) and record_path(Home(Path(other)), feature.slug).exists())


def at(run: Run, settings: Settings, slug: str) -> Feature | None:
    """The feature that holds a slug, going by its workspace, or else by what the home remembers."""
    workspace = _folder(run, settings, slug)
    kept = record(run.home, slug).get("intent")
    remembered = intents.from_data(kept) if kept else None
    try:
        intent = intent_file.read(run, workspace) or remembered
    except WerkmeisterError as error:
        return Feature(remembered.feature if remembered else slug, slug, workspace, remembered, str(error))
    return Feature(intent.feature, slug, workspace, intent) if intent else None


def locate(run: Run, settings: Settings, name: object) -> Feature:
    """The feature of this name, or the place that it would take."""

    name = names.feature_name(name)
    candidates = list(dict.fromkeys(names.slugs(name)))
    held = slot_ledger.recorded(run.home)
    holders = {slug: at(run, settings, slug) for slug in candidates}
    for slug, holder in holders.items():
        if holder and holder.name == name:
            if _is_foreign(run, holder) and holder.intent:
                raise InputError(
                    f"{holder.workspace} belongs to the home {holder.intent.home}. "
                    f"Use that home, or give this one its own paths.workspaces_root in {settings.config_file}."
                )
            return holder
        if not holder and slug in held and held[slug].name == name:
            return Feature(name, slug, settings.workspaces_root / slug)
    for slug, holder in holders.items():
        if holder is None and slug not in held:
            return Feature(name, slug, settings.workspaces_root / slug)
    raise InputError(f'The slug of "{name}", {candidates[-1]}, is taken by another feature. Choose another name.')


def _subfolders(folder: Path) -> set[str]:
    with attempting(f"list {folder}"):
        return {entry.name for entry in os.scandir(folder) if entry.is_dir()} if folder.is_dir() else set()


def traces(home: Home) -> set[str]:
    """The slugs for which the home holds state."""
    return _subfolders(home.path / "features")


def everyone(run: Run, settings: Settings) -> list[Feature]:
    """Every feature that has a workspace, readable or not."""
    slugs = sorted(slug for slug in _subfolders(settings.workspaces_root) | traces(run.home) if slug[0] != ".")
    found = (at(run, settings, slug) for slug in slugs)
    return [feature for feature in found if feature and feature.workspace.is_dir() and not _is_foreign(run, feature)]


def unknown(run: Run, settings: Settings, name: object) -> str:
    return f'There is no feature "{name}". {suggest(str(name), (each.name for each in everyone(run, settings)))}'


def existing(run: Run, settings: Settings, name: object, *, by_slug: bool = False) -> Feature:
    """A feature that must be there. What creates or removes one must not take a slug for its name."""
    feature = locate(run, settings, name)
    if feature.intent or feature.problem:
        return feature
    if by_slug and str(name) == names.label(str(name)) and (holder := at(run, settings, str(name))):
        return holder
    raise InputError(unknown(run, settings, name))


def around(run: Run, folder: Path) -> Feature | None:
    """The feature whose workspace holds this folder. A folder's name alone is never taken for one."""
    for workspace in (folder, *folder.parents):
        if os.access(workspace, os.X_OK) and (intent := intent_file.read(run, workspace)):
            return Feature(intent.feature, workspace.name, workspace, intent)
    return None
