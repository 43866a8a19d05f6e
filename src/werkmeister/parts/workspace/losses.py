"""What would be lost with a workspace. Branches stay, so committed work never counts."""

from __future__ import annotations

import os
from pathlib import Path

from werkmeister.base.environment import Environment
from werkmeister.base.errors import RefusedError, WerkmeisterError
from werkmeister.drivers import git
from werkmeister.drivers.git import Git
from werkmeister.model.feature import Feature

_IN_PROGRESS = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}


def worktrees_in(workspace: Path) -> list[Path]:
    """The linked worktrees that are really in the folder, whatever the workspace file says by now."""
    folders = sorted(workspace.iterdir()) if workspace.is_dir() else []
    return [path for path in folders if not path.is_symlink() and (path / ".git").is_file() and git.admin_folder(path)]


def _is_containers(path: Path) -> bool:
    """What belongs to another user was written by a container, not by the developer."""
    return os.path.lexists(path) and path.lstat().st_uid != os.getuid()


def _uncommitted(env: Environment, worktree: Path) -> list[str]:
    arguments = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
    entries = Git(env, worktree).paths(*arguments)
    return [entry[3:] for entry in entries if not (entry.startswith("??") and _is_containers(worktree / entry[3:]))]


def in_worktree(env: Environment, worktree: Path) -> list[str]:
    admin = git.admin_folder(worktree) or worktree
    if (admin / "locked").is_file() and (admin / "locked").read_text().strip() == "initializing":
        return []
    found = list({f"{what} is in progress" for marker, what in _IN_PROGRESS.items() if (admin / marker).exists()})
    if changed := _uncommitted(env, worktree):
        more = f" and {len(changed) - 5} more" if len(changed) > 5 else ""
        found.append(f"uncommitted changes to {', '.join(changed[:5])}{more}")
    if not found and Git(env, worktree).run("rev-list", "-n1", "HEAD", "--not", "--branches", "--remotes", "--tags"):
        found.append("commits on a detached HEAD that no branch has")
    if (worktree / ".gitmodules").exists():
        # A submodule's repo lives in the worktree's record, and goes with it.
        script = 'test -z "$(git rev-list -n1 HEAD --branches --not --remotes --tags)" || echo "$displaypath"'
        for name in Git(env, worktree).run("submodule", "foreach", "--quiet", "--recursive", script).splitlines():
            found.append(f"commits in the submodule {name} that are not pushed")
    return found


def find(env: Environment, workspace: Path) -> list[str]:
    found = []
    for worktree in worktrees_in(workspace):
        try:
            found += [f"{worktree.name}: {loss}" for loss in in_worktree(env, worktree)]
        except WerkmeisterError as error:
            found.append(f"{worktree.name}: its state is unknown. {error}")
    return found


def refuse(env: Environment, feature: Feature) -> None:
    if found := find(env, feature.workspace):
        listed = "".join(f"\n  {loss}" for loss in found)
        raise RefusedError(
            f"Removing {feature.name} would lose work in {feature.workspace}:{listed}\n"
            "Commit, finish or discard it, or force the removal."
        )
