"""`werkmeister remove`."""

from __future__ import annotations

import os
from typing import Annotated

import typer

from werkmeister.base.errors import InputError, RefusedError
from werkmeister.base.runs import Run
from werkmeister.cli import targets
from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle.request import Request, Verb
from werkmeister.parts.workspace import merged


def _remove(run: Run, name: str, *, force: bool) -> None:
    # The current folder may be the one that goes.
    os.chdir("/")
    try:
        summary = terminal.converge(run, Request(Verb.REMOVE, name, force=force))
    except RefusedError as error:
        raise RefusedError(f"{str(error).removesuffix('.')} with --force.") from error
    terminal.out(*summary)


def command(
    feature: targets.FeatureArgument = None,
    force: Annotated[bool, typer.Option("--force", help="Go ahead although uncommitted work is lost.")] = False,
    all_merged: Annotated[bool, typer.Option("--merged", help="Every feature whose work is merged.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="With --merged, do not ask first.")] = False,
) -> None:
    """Delete a feature's worktrees and data, and free its slot. Its branch stays."""
    run = terminal.reading()
    if not all_merged:
        _remove(run, targets.name(run, feature), force=force)
        return
    if feature or force:
        raise InputError("--merged finds the features itself, and never loses work. Leave out the name and --force.")
    with terminal.progress("remove") as show:
        show("fetch, and look for merged work")
        names = [each.name for each in merged.find(run)]
    terminal.warn(*run.warnings)
    terminal.out("These features are merged:" if names else "No feature is merged.", *(f"  {name}" for name in names))
    for name in names if names and terminal.confirm("Remove them, with their data?", yes=yes) else ():
        _remove(run, name, force=False)
