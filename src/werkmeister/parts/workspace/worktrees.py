"""Making a repo's worktree. One that is there is the user's: its HEAD and its files are never touched."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.clock import wait_until
from werkmeister.base.commands import TimedOutError, is_running
from werkmeister.base.environment import Environment
from werkmeister.base.errors import InputError, WerkmeisterError, attempting
from werkmeister.base.runs import Run
from werkmeister.drivers import git
from werkmeister.drivers.git import Git
from werkmeister.records import archive
from werkmeister.sources import demo, fragments
from werkmeister.sources.checkouts import LOCK_REASON, Checkout

FETCH_TIMEOUT = 10
_SUBMODULE_TIMEOUT = 900
_REF_LOCK_PATIENCE = 3


def is_ready(checkout: Checkout) -> bool:
    """Our lock is the last step of making one. It also keeps a `git gc` that cannot see the folder from dropping it."""
    return checkout.path.exists() if checkout.linked else checkout.has_files and checkout.lock is not None


def check(run: Run, checkout: Checkout) -> None:
    """Raise now what would stop the worktree from being made."""
    if checkout.linked or checkout.has_files or demo.is_pending(run, checkout.source):
        return
    if checkout.start.kind != "existing":
        return
    for path, branch in checkout.repo.checked_out().items():
        if branch == checkout.intent.feature and path != checkout.path.resolve():
            fix = "Switch that checkout to another branch" if path.exists() else "Run git worktree prune in the repo"
            raise InputError(
                f'The branch "{branch}" of {checkout.name} is checked out at {path}, and git allows that only once. '
                f'{fix}, or choose another name, or set "standalone" to run on the shared checkout.'
            )


def _fetch_branch(run: Run, checkout: Checkout) -> None:
    """A colleague may have pushed this branch since the last fetch. Being offline must not stop the work."""
    branch = checkout.intent.feature
    if "origin" not in checkout.repo.run("remote").split():
        return
    refspec = f"+refs/heads/{branch}:refs/remotes/origin/{branch}"
    try:
        fetched = checkout.repo.attempt(*git.FETCH, "origin", refspec, timeout=FETCH_TIMEOUT)
        problem = "" if fetched.ok or "find remote ref" in fetched.err else fetched.complaint.splitlines()[0]
    except TimedOutError as error:
        problem = str(error)
    if problem:
        run.warn(f'Could not ask the origin of {checkout.name} for "{branch}", so what is fetched is used: {problem}')


def _await_other_gits(path: Path) -> None:
    wait_until(lambda: not is_running(str(path), program="git"), _SUBMODULE_TIMEOUT)


def forget(repo: Path, path: Path) -> None:
    """Drop the record of a worktree that is gone, and any that a kill left without the file that says whose it is.

    Git lists no such record, and never prunes one that is locked. The caller holds the repo's lock.
    """
    git.forget_worktree(repo, path)
    common = git.common_folder(repo)
    for record in common.glob("worktrees/*") if common else ():
        if re.fullmatch(rf"{re.escape(path.name)}\d*", record.name) and not files.read_text(record / "gitdir"):
            files.remove(record)


def _branch_lock(checkout: Checkout) -> Path:
    return (git.common_folder(checkout.source) or checkout.source) / f"refs/heads/{checkout.intent.feature}.lock"


def _add_despite_a_killed_run(run: Run, checkout: Checkout) -> None:
    """Its git may still be at work, or may have died with the branch's lock, which no live git holds for long."""
    try:
        _add(run, checkout)
    except WerkmeisterError:
        _await_other_gits(checkout.path)
        lock = _branch_lock(checkout)
        if lock.exists() and not wait_until(lambda: not lock.exists(), _REF_LOCK_PATIENCE):
            files.remove(lock)
            run.warn(f"{lock} was left by a git that was killed, and is deleted.")
        elif not checkout.has_files:
            raise
        _add(run, checkout)


def _add(run: Run, checkout: Checkout) -> None:
    branch, path = checkout.intent.feature, checkout.path
    if path.exists():
        # The git of a killed run may yet finish the job.
        _await_other_gits(path)
        if checkout.has_files:
            return
        if path.is_file() or any(path.iterdir()):
            kept = archive.move(archive.new_folder(run.home, path.parent.name), path, path.parent)
            run.warn(f"{path} was not a whole worktree, and is made anew. What it held is in {kept}.")
    forget(checkout.source, path)
    # Beside a pull request, the other repos stay at their base.
    if (
        not checkout.intent.pr
        and not checkout.repo.attempt("show-ref", "--quiet", "--verify", f"refs/heads/{branch}").ok
    ):
        _fetch_branch(run, checkout)
    start = checkout.repo.start_of(branch, checkout.intent.base)
    new_branch = {"existing": (), "remote": ("--track", "-b", branch), "new": ("--no-track", "-b", branch)}[start.kind]
    checkout.repo.run("worktree", "add", "--quiet", *new_branch, path, start.ref if new_branch else branch)


def _add_submodules(env: Environment, path: Path) -> None:
    if not (path / ".gitmodules").exists():
        return
    entries = (entry.split("\t", 1) for entry in Git(env, path).paths("ls-files", "--stage", "-z"))
    submodules = [name for facts, name in entries if facts.startswith("160000")]
    if missing := [name for name in submodules if not git.admin_folder(path / name)]:
        Git(env, path).run("submodule", "update", "--init", "--recursive", "--", *missing, timeout=_SUBMODULE_TIMEOUT)
    # Git links them by relative paths, which lead nowhere from a container's /app.
    for folder in Git(env, path).run("submodule", "foreach", "--quiet", "--recursive", "pwd").splitlines():
        if (admin := git.admin_folder(Path(folder))) and (Path(folder) / ".git").is_file():
            files.write_text(Path(folder, ".git"), f"gitdir: {admin}\n")


def included(checkout: Checkout) -> list[str]:
    """The ignored files of the user's checkout that .worktreeinclude lists."""
    lists = [root / ".worktreeinclude" for root in (checkout.path, checkout.source)]
    patterns = [f"--exclude-from={path}" for path in lists if path.is_file()]
    if not patterns or not git.admin_folder(checkout.source):
        return []
    listed = checkout.repo.paths("ls-files", "-z", "--others", "--ignored", *patterns)
    return ignored_in(checkout.env, checkout.path, listed)


def ignored_in(env: Environment, worktree: Path, names: list[str]) -> list[str]:
    """Those of the names that git ignores there, so that copying them in leaves the worktree clean."""
    found: list[str] = []
    for first in range(0, len(names), 500):
        arguments = ("-c", "core.quotePath=false", "check-ignore", "--", *names[first : first + 500])
        found += Git(env, worktree).attempt(*arguments).out.splitlines()
    return found


def copy_in(checkout: Checkout, names: list[str]) -> None:
    for name in names:
        source, target = checkout.source / name, checkout.path / name
        if not os.path.lexists(target) and (source.is_file() or source.is_symlink()):
            with attempting(f"copy {source}"):
                target.parent.mkdir(parents=True, exist_ok=True)
                # A copy that is there is the user's, so it arrives whole. Its draft would dirty the worktree.
                draft = files.draft_of(checkout.path)
                shutil.copy2(source, draft, follow_symlinks=False)
                shutil.move(draft, target)


def _is_as_foreseen(checkout: Checkout, copied: list[str]) -> bool:
    """A fetch may have brought the branch or moved it, and submodules and copies could not be read from git."""
    is_fetched = Git(checkout.env, checkout.path).attempt("rev-parse", "--verify", "--quiet", "@{upstream}").ok
    return not (is_fetched or copied or (checkout.path / ".gitmodules").exists())


def make(run: Run, checkout: Checkout) -> bool:
    """True if it holds just the files that were read from git before it was there."""
    with run.lock_repo(checkout.source):
        if demo.is_pending(run, checkout.source):
            demo.create(run, checkout.source)
        if checkout.linked:
            with attempting(f"link {checkout.path}"):
                checkout.path.unlink(missing_ok=True)
                checkout.path.symlink_to(checkout.adopted or checkout.source)
            return False
        if not checkout.has_files:
            _add_despite_a_killed_run(run, checkout)
        _add_submodules(run.env, checkout.path)
        copy_in(checkout, copied := included(checkout))
        if checkout.lock is None:
            checkout.repo.run("worktree", "lock", "--reason", LOCK_REASON, checkout.path)
    # Its parsed form is kept by path. Keeping it now leaves the next run nothing to parse or to write.
    with suppress(InputError):
        fragments.read(run, checkout.root)
    return _is_as_foreseen(checkout, copied)
