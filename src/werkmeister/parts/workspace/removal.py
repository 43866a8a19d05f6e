"""Removing a workspace. Each step can be repeated, and what we did not make is archived."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from werkmeister.base import files
from werkmeister.base.documents import loading
from werkmeister.base.environment import Environment
from werkmeister.base.errors import attempting
from werkmeister.base.runs import Run
from werkmeister.drivers import git
from werkmeister.drivers.containers import ownership
from werkmeister.drivers.git import Git
from werkmeister.model import intent as intents
from werkmeister.model.feature import Feature
from werkmeister.model.places import FOLDERS
from werkmeister.parts.agent import agent_files
from werkmeister.parts.stack import env_file
from werkmeister.parts.workspace import ignored_files, losses, worktrees
from werkmeister.records import archive, features
from werkmeister.records.intent_file import path_in
from werkmeister.sources.checkouts import Checkout


def _archive_edited_copies(env: Environment, worktree: Path, source: Path, feature: Feature, kept: Path) -> None:
    """Ignored files that were copied in are in no commit, so one that differs from its original is kept."""
    checkout = Checkout(env, worktree.name, source, worktree, feature.intent or intents.Intent(feature.name))
    patterns = [ignored_files.list_of(worktree), *(root / ".worktreeinclude" for root in (worktree, source))]
    excludes = [
        "--exclude=.env",
        "--exclude=.env.*",
        *(f"--exclude-from={path}" for path in patterns if path.is_file()),
    ]
    if not checkout.has_files:
        return
    listed = Git(env, worktree).paths("ls-files", "-z", "--others", "--ignored", *excludes)
    for name in worktrees.ignored_in(env, worktree, [name for name in listed if "node_modules/" not in name]):
        if files.file_digest(worktree / name) != files.file_digest(source / name):
            archive.move(kept, worktree / name, feature.workspace)


def _drop_drafts(workspace: Path) -> None:
    """Only where files are generated: a clone or a folder of the user's is archived as it is."""
    below = (Path(folder) for name in (*FOLDERS, ".claude") for folder, _below, _files in os.walk(workspace / name))
    for folder in (workspace, *below):
        for draft in files.drafts(folder):
            files.remove(draft)


def _drop_generated(feature: Feature) -> None:
    workspace = feature.workspace
    for path in workspace.iterdir():
        if path.is_symlink() and (not path.exists() or git.admin_folder(path)):
            path.unlink()
    files.remove(workspace / "compose.yml")
    if not env_file.users_lines(files.read_text(workspace / ".env") or "", {}).strip():
        files.remove(workspace / ".env")


def _delete(run: Run, feature: Feature) -> Path | None:
    workspace, kept = feature.workspace, archive.new_folder(run.home, feature.slug)
    trash = workspace / FOLDERS[0] / "trash"
    for worktree in losses.worktrees_in(workspace):
        source = git.main_checkout(worktree)
        _archive_edited_copies(run.env, worktree, source, feature, kept)
        # Moved in one step, since a half-deleted worktree would read as uncommitted work next time.
        trash.mkdir(parents=True, exist_ok=True)
        worktree.rename(trash / f"{worktree.name}-{os.urandom(4).hex()}")
        with run.lock_repo(source):
            worktrees.forget(source, worktree)
    ownership.remove(run.env, trash, workspace / "compose.yml")
    _drop_drafts(workspace)
    agent_files.drop(run, workspace, feature.intent)
    _drop_generated(feature)
    intent_file = path_in(workspace) if not feature.problem else None
    loading.forget(run.home, intent_file or workspace)
    intent = feature.intent
    if intent_file and not (intent and (intent.starting_prompt or intent.description or intent.env_vars)):
        files.remove(intent_file)
    for path in workspace.iterdir():
        if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
            path.rmdir()
        else:
            archive.move(kept, path, workspace)
    workspace.rmdir()
    return kept if kept.exists() else None


def converge(run: Run, feature: Feature, *, force: bool = False) -> dict[str, Any]:
    kept = None
    record = features.record(run.home, feature.slug)
    # A folder that never was a workspace is not ours, whatever its name.
    exists = bool(feature.intent or feature.problem) and feature.workspace.is_dir()
    if not exists and not features.record_path(run.home, feature.slug).exists():
        # A run may have been killed between deleting the record and its folder.
        if (folder := run.home.feature(feature.slug)).is_dir() and not any(folder.iterdir()):
            with run.lock("feature", feature.slug), suppress(OSError):
                if run.will(f"delete {folder}", path=folder):
                    folder.rmdir()
        return {"archive": None, "summary": []}
    with run.lock("feature", feature.slug):
        if exists and not force:
            losses.refuse(run.env, feature)
        if exists and run.will(f"delete the workspace {feature.workspace}"):
            with attempting(f"delete {feature.workspace}"):
                kept = _delete(run, feature)
        for name, source in {} if run.check else record.get("sources", {}).items():
            with run.lock_repo(Path(source)):
                worktrees.forget(Path(source), Path(record["workspace"], name))
        run.delete(features.record_path(run.home, feature.slug))
        run.drop_if_empty(run.home.feature(feature.slug))
    return {
        "archive": kept and str(kept),
        "summary": [f"Its notes and other files of yours are in {kept}."] if kept else [],
    }
