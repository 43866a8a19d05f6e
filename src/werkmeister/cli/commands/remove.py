"""`werkmeister remove`."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from werkmeister.base.errors import InputError
from werkmeister.base.runs import Run
from werkmeister.cli import targets
from werkmeister.cli.converging import converge
from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle.request import Request, Verb
from werkmeister.parts.workspace import merged


def _remove(run: Run, name: str, *, force: bool) -> None:
    # The current folder may be in the workspace that goes.
    os.chdir("/")
    run = replace(run, env=replace(run.env, folder=Path("/")))
    terminal.out(*converge(run, Request(Verb.REMOVE, name, force=force)).summary)


def command(
    feature: targets.FeatureArgument = None,
    force: Annotated[bool, typer.Option("--force", help="Go ahead although uncommitted work is lost.")] = False,
    all_merged: Annotated[bool, typer.Option("--merged", help="Every feature whose work is merged.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="With --merged, do not ask first.")] = False,
) -> None:
    """Delete a feature's worktrees and data. Its branch stays.

    Its slot is freed. Uncommitted work is never deleted without --force.
    """
    run = terminal.reading()
    if not all_merged:
        _remove(run, targets.name(run, feature), force=force)
        return
    if feature or force:
        raise InputError("--merged finds the features itself, and never loses work. Leave out the name and --force.")
    with terminal.working(run, "look for merged work", check=True) as looking:
        looking.progress("fetch the repos, to see what is merged")
        names = [each.name for each in merged.find(looking)]
    terminal.out("These features are merged:" if names else "No feature is merged.", *(f"  {name}" for name in names))
    for name in names if names and terminal.confirm("Remove them, with their data?", yes=yes) else ():
        _remove(run, name, force=False)
