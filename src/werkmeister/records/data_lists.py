"""Each worktree's list of the paths that are data, which keeps them from being taken for uncommitted work.

It is in git's record of the worktree, and so outlasts the stack's records while a feature is removed.
"""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.runs import Run
from werkmeister.drivers import git, sqlite
from werkmeister.model.data_places import holds, repo_of
from werkmeister.model.stack import Stack
from werkmeister.records.data_files import DataFiles

_NAME = "werkmeister-data.json"


def write(run: Run, stack: Stack) -> None:
    data = DataFiles.of(run, stack)
    keys = [key for key in map(data.resolved, data.planned) if key]
    for repo, root in data.roots.items():
        if data.is_ours(repo) and (admin := git.admin_folder(root)):
            if paths := [key.partition("/")[2] for key in keys if repo_of(key) == repo]:
                run.write_state(admin / _NAME, {"paths": paths})
            else:
                run.delete(admin / _NAME)


def data_among(worktree: Path, untracked: Collection[str]) -> set[str]:
    """Those of a worktree's untracked files that are data. A database may be ignored while its side files are not."""
    admin = git.admin_folder(worktree)
    listed = files.read_state_or_empty(admin / _NAME).get("paths", ()) if admin and untracked else ()

    def is_data(name: str) -> bool:
        if any(holds(path, name) for path in listed):
            return True
        database = sqlite.database_of(worktree / name)
        owner = str(database.relative_to(worktree)) if database else None
        return owner is not None and (owner in listed or owner not in untracked)

    return set(filter(is_data, untracked))
