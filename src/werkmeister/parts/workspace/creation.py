"""Bringing a workspace into being: first the intent, so that a killed run can be finished, then the worktrees."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from werkmeister.base import names
from werkmeister.base.clock import in_parallel
from werkmeister.base.runs import Run
from werkmeister.lifecycle import sandboxes
from werkmeister.parts.workspace import ignored_files, pulls, worktrees
from werkmeister.planning.sandbox import Sandbox
from werkmeister.records import features, intent_file


def apply(run: Run, sandbox: Sandbox) -> None:
    feature, repos = sandbox.feature, sandbox.checkouts.values()
    missing = [checkout for checkout in repos if not worktrees.is_ready(checkout)]
    in_parallel(lambda checkout: worktrees.check(run, checkout), missing)
    for checkout in repos:
        if checkout.linked and checkout.root == checkout.source:
            run.warn(f"{feature.name} runs on {checkout.source} itself, so that source is shared, not isolated.")
        elif sandbox.intent.standalone and not checkout.linked:
            run.warn(f"{checkout.path} is a worktree already and stays one. Remove the feature to make it standalone.")
    intent_file.write(run, feature.workspace, sandbox.intent)
    sources = features.record(run.home, feature.slug).get("sources", {}) | {each.name: each.source for each in repos}
    record = {"workspace": feature.workspace, "intent": sandbox.intent.written(), "sources": sources}
    run.write_state(features.record_path(run.home, feature.slug), record)
    for checkout in filter(pulls.is_due, repos):
        if run.will(f"put {checkout.name} at {checkout.pull:.8}, the head of pull request {sandbox.intent.pr}"):
            pulls.follow(run, checkout)
    due = [each for each in missing if run.will(f"{'link' if each.linked else 'make a worktree of'} {each.name}")]
    in_parallel(lambda checkout: worktrees.make(run, checkout), due)
    ignored_files.apply(run, sandbox.checkouts, sandbox.readings)


def converge(run: Run, name: object, given: Mapping[str, Any]) -> dict[str, Any]:
    sandbox = sandboxes.resolve(run, name, given)
    apply(run.preview(), sandbox)
    # Names that want the same slug wait for one another here, so the second sees that it is taken.
    with run.lock("feature", names.slugs(sandbox.feature.name)[0]):
        sandbox = sandboxes.resolve(run, name, given)
        with run.lock("feature", sandbox.feature.slug):
            apply(run, sandbox)
    feature = sandbox.feature
    return {
        "feature": feature.name,
        "slug": feature.slug,
        "path": str(feature.workspace),
        "repos": {name: str(checkout.root) for name, checkout in sandbox.checkouts.items()},
    }
