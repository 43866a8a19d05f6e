"""Where the work on each of a feature's repos stands."""

from __future__ import annotations

from pathlib import Path

from werkmeister.base import files
from werkmeister.base.clock import in_parallel
from werkmeister.base.environment import Environment
from werkmeister.base.errors import WerkmeisterError, attempting
from werkmeister.base.runs import Run
from werkmeister.drivers import git
from werkmeister.drivers.git import Git
from werkmeister.model.feature import Feature
from werkmeister.model.status import RepoStatus
from werkmeister.records import features

_TIMEOUT = 20
_FURTHEST = 5000
"""Where counting stops, or a missing base would have git list all of history."""


def _bases(checkout: Path, base: str | None) -> list[str]:
    """The base here and on the remote: a commit that either has is not the feature's."""
    if not base:
        named = files.read_text((git.common_folder(checkout) or checkout) / "refs/remotes/origin/HEAD") or ""
        base = named.strip().partition("refs/remotes/origin/")[2]
    return [ref for name in ([base] if base else ["main", "master"]) for ref in (name, f"origin/{name}")]


def _ahead(env: Environment, checkout: Path, base: str | None) -> int | None:
    """None if there is no base to count from. That shows as commits with no boundary."""
    others = [f"^{ref}" for ref in _bases(checkout, base)]
    options = ("--ignore-missing", "--boundary", f"--max-count={_FURTHEST}")
    listed = Git(env, checkout).run("rev-list", *options, "HEAD", *others, "--", timeout=_TIMEOUT)
    marks = [line.startswith("-") for line in listed.split()]
    return marks.count(False) if (any(marks) or not marks) and marks.count(False) < _FURTHEST else None


def _state(env: Environment, checkout: Path, base: str | None) -> RepoStatus:
    arguments = ("status", "--porcelain=v2", "--branch", "--no-renames", "--untracked-files=normal", "-z")
    entries = [entry for entry in Git(env, checkout).run(*arguments, timeout=_TIMEOUT).split("\0") if entry]
    heads = dict(entry.split(" ", 2)[1:] for entry in entries if entry.startswith("# "))
    return RepoStatus(
        name=checkout.name,
        branch=None if heads["branch.head"] == "(detached)" else heads["branch.head"],
        commit=None if heads["branch.oid"] == "(initial)" else heads["branch.oid"],
        dirty=len(entries) > len(heads),
        changes=len(entries) - len(heads),
        ahead=_ahead(env, checkout, base),
    )


def _repo(env: Environment, checkout: Path, base: str | None) -> RepoStatus:
    try:
        # Without this, git would answer for whichever repo holds the workspace.
        if not git.admin_folder(checkout):
            raise WerkmeisterError(f"{checkout} is not a git checkout any more. Bring the feature up again.")
        return _state(env, checkout, base)
    except WerkmeisterError as error:
        return RepoStatus(name=checkout.name, error=str(error))


def of(run: Run, feature: Feature) -> list[RepoStatus]:
    """The repos that are in the feature's workspace, and those that should be."""
    asked = set(features.record(run.home, feature.slug).get("sources", ()))
    with attempting(f"list {feature.workspace}"):
        there = {path.parent.name for path in feature.workspace.glob("*/.git")}
    base = feature.intent.base if feature.intent else None
    return in_parallel(lambda name: _repo(run.env, feature.workspace / name, base), sorted(asked | there))
