"""`werkmeister clean`."""

from __future__ import annotations

from typing import Annotated

import typer

from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle import orphans


def command(yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False) -> None:
    """Show, then remove, what is left of features whose workspace is gone."""
    run = terminal.reading()
    found = orphans.converge(run, remove=False, only=None)
    terminal.warn(*run.warnings)
    terminal.out(*found["summary"])
    if found["features"] and terminal.confirm("Remove them, with their data?", yes=yes):
        with terminal.working(run, "look for leftovers") as working:
            orphans.converge(working, remove=True, only=found["features"])
        terminal.out("They are removed.")
