"""Bringing a workspace into being: first the intent, so that a killed run can be finished, then the worktrees."""

from __future__ import annotations

from werkmeister.base.clock import in_parallel
from werkmeister.base.runs import Run
from werkmeister.parts.sandbox import Sandbox
from werkmeister.parts.workspace import ignored_files, pulls, worktrees
from werkmeister.records import features, intent_file
from werkmeister.sources.checkouts import Checkout


def check(run: Run, sandbox: Sandbox) -> list[Checkout]:
    """The repos that lack their worktree. What would stop one from being made is raised now."""
    missing = [checkout for checkout in sandbox.checkouts.values() if not worktrees.is_ready(checkout)]
    in_parallel(lambda checkout: worktrees.check(run, checkout), missing)
    return missing


def apply(run: Run, sandbox: Sandbox) -> bool:
    """False if the workspace may now hold other files than those from which `sandbox` was read."""
    feature, repos, missing = sandbox.feature, sandbox.checkouts.values(), check(run, sandbox)
    is_as_read = True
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
            is_as_read = False
    due = [each for each in missing if run.will(f"{'link' if each.linked else 'make a worktree of'} {each.name}")]
    is_as_read &= all(in_parallel(lambda checkout: worktrees.make(run, checkout), due))
    ignored_files.apply(run, sandbox.checkouts, sandbox.readings)
    return is_as_read
