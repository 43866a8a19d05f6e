"""`werkmeister clean`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from werkmeister.base.runs import Run
from werkmeister.base.tables import amount, columns
from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle import orphans
from werkmeister.records import archive


def _old_archives(run: Run) -> list[str]:
    """Show the archive's size, and return what in it is old."""
    entries = archive.listing(run.home)
    old = [entry for entry in entries if entry.is_old]
    if entries:
        title = f"The archive, {run.home.path / 'archive'}, holds {amount(sum(entry.size for entry in entries))}."
        rows = [(entry.name, amount(entry.size), f"{entry.age} days") for entry in old]
        terminal.out(f"{title} Older than {archive.OLD_AFTER} days:" if old else title, *columns(rows, "  "))
    return [entry.name for entry in old]


def _offer_archives(run: Run, *, asked_for: bool, yes: bool) -> None:
    if not (old := _old_archives(run)):
        return
    if not asked_for and (yes or not sys.stdin.isatty()):
        terminal.note("They are kept. Add --archives to delete them.")
    elif terminal.confirm("Delete these archives for good?", yes=yes):
        with terminal.working(run, "delete the old archives") as working:
            archive.delete(working, old)
        terminal.out("They are deleted.")


def command(
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask first. By itself, it deletes no archive.")
    ] = False,
    archives: Annotated[bool, typer.Option("--archives", help="Also delete archives older than 30 days.")] = False,
) -> None:
    """Show, then remove, what is left of features whose workspace is gone, and offer old archives."""
    run = terminal.reading()
    found = orphans.converge(run, remove=False, only=None)
    terminal.warn(*run.warnings)
    terminal.out(*found["summary"])
    if found["features"] and terminal.confirm("Remove them, with their data?", yes=yes):
        with terminal.working(run, "look for leftovers") as working:
            orphans.converge(working, remove=True, only=found["features"])
        terminal.out("They are removed.")
    _offer_archives(run, asked_for=archives, yes=yes)
