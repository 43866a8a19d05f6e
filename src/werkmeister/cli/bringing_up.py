"""What `werkmeister up` does around its playbook: choosing repos, asking about a pull request, and all features."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ansible_collections.werkmeister.sandbox.plugins.plugin_utils import layout
from werkmeister.base import files, settings
from werkmeister.base.clock import attempts
from werkmeister.base.errors import InputError, RefusedError, UnavailableError, WerkmeisterError
from werkmeister.base.runs import Run
from werkmeister.cli import targets
from werkmeister.cli.terminal import terminal
from werkmeister.drivers import git
from werkmeister.drivers.containers import docker
from werkmeister.drivers.supervisor import programs
from werkmeister.parts.workspace.pulls import UnapprovedError
from werkmeister.records import features, stack_records
from werkmeister.sources import checkouts

DOCKER_TIMEOUT = 90


def worktree_to_adopt(run: Run) -> Path | None:
    """The worktree that we are in, if another tool made it, no feature has it, and it is not the trunk's."""
    repo = targets.repo_here()
    if repo is None or not checkouts.is_foreign_worktree(repo) or targets.adopter(run):
        return None
    trunk = git.base_of(repo, None, git.refs_of(repo)).rpartition("/")[2]
    return None if targets.branch_here() == trunk else repo


def repos_to_pass(run: Run, name: str, *, adopt: bool) -> list[str] | None:
    """Inside a repo, a new feature is of that repo; inside a workspace, of that workspace's repos."""
    loaded = settings.load(run)
    known = features.locate(run, loaded, name).intent
    if here := targets.feature_here(run):
        inherited = here.intent.repos if here.intent and not known else ()
        return [str(checkouts.source_of(run, loaded, entry)) for entry in inherited] or None
    repo = targets.repo_here()
    if repo is None or repo == layout.CONTENT:
        return None
    source = git.main_checkout(repo)
    if not known:
        return [str((adopt and worktree_to_adopt(run)) or source)]
    if source.resolve() not in (checkouts.source_of(run, loaded, entry).resolve() for entry in known.repos):
        raise InputError(
            f'"{name}" is already a feature of {", ".join(known.repos)}, not of {source.name}. Choose another name, '
            f"or add this repo to it with --repos {','.join([*known.repos, checkouts.entry_for(loaded, source)])}."
        )
    return None


def _has_to_start(run: Run, name: str, given: Mapping[str, Any]) -> bool:
    """Then the playbook will run whatever a plan says. A pull request is planned first, to ask about it."""
    feature = features.locate(run, settings.load(run), name)
    is_pull = given.get("pr") or (feature.intent and feature.intent.pr)
    return not is_pull and stack_records.facts(run.home, feature.slug).wanted != "running"


def _planned(
    run: Run, name: str, given: Mapping[str, Any], *, start: bool, ask: bool, yes: bool
) -> tuple[dict[str, Any], str | None]:
    """The plan, and the approval of a pull request if it needed one."""
    from werkmeister.lifecycle import plan

    try:
        return plan.up(run, name, given, start=start), None
    except UnapprovedError as error:
        terminal.note(error.change)
        if ask and not terminal.confirm("Run it?", yes=yes):
            raise RefusedError("The pull request was not approved.") from error
        return plan.up(run, name, {**given, "approve": error.token}, start=start), error.token


def one(
    run: Run, name: str, given: Mapping[str, Any], *, start: bool = True, check: bool = False, yes: bool = False
) -> None:
    began, approval = time.monotonic(), None
    lines: list[str] = []
    # Planning only reads. When it finds no difference, there is no need to start Ansible.
    if check or not start or not _has_to_start(run, name, given):
        result, approval = _planned(run, name, given, start=start, ask=not check, yes=yes)
        lines = result["summary"] if check or not result["differences"] else []
    terminal.warn(*run.warnings)
    if not lines:
        variables = {"feature": name, "start": start, "werkmeister_approve": approval, **given}
        lines = terminal.play("up", run.home, variables, name).summary
    if lines[0].endswith(")"):
        lines[0] = f"{lines[0][:-1]}, {time.monotonic() - began:.1f} s)"
    terminal.table(lines)


@contextmanager
def _as_last_started(run: Run, slug: str) -> Iterator[None]:
    """At login there is no shell to find a user's toolchains, so use what the feature's processes had."""
    before = dict(os.environ)
    for name in programs.names(run.home, f"{slug}.")[:1]:
        recorded = files.read_state_or_empty(programs.launch_file(run.home, name)).get("ambient", {})
        os.environ.update({key: value for key, value in recorded.items() if key == "PATH" or key not in before})
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _await_docker() -> None:
    """It may be starting too. If it never does, each feature that needs it says so."""
    with terminal.progress("Docker") as show:
        for passed in attempts(DOCKER_TIMEOUT, longest_pause=2):
            with suppress(UnavailableError):
                docker.connect().get("/version")
                return
            if passed < 0.02:
                show(f"wait up to {DOCKER_TIMEOUT} s for it to start")


def everything(run: Run, *, check: bool) -> None:
    """Bring back each feature that was last asked to run. One that fails stops no other."""
    known = [(each, stack_records.facts(run.home, each.slug)) for each in features.everyone(run, settings.load(run))]
    running = [(feature, facts) for feature, facts in known if facts.wanted == "running"]
    if not running:
        terminal.out("No feature was running.")
    if not check and any(facts.uses_docker for _feature, facts in running):
        _await_docker()
    failed = []
    for feature, _facts in running:
        try:
            with _as_last_started(run, feature.slug):
                one(terminal.reading(), feature.name, {}, check=check)
        except WerkmeisterError as error:
            terminal.note(f"{feature.name}: {error}")
            failed.append(feature.name)
    if failed:
        raise WerkmeisterError(f"These features did not come up: {', '.join(failed)}.")
