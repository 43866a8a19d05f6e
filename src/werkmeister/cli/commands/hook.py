"""`werkmeister hook`. The entry point runs hooks by itself, so this is their help, and their path after an option."""

from __future__ import annotations

import typer

from werkmeister.hooks.main import main

command = typer.Typer(help="What a coding agent runs by itself, with its JSON on standard input.", no_args_is_help=True)


@command.command()
def gate() -> None:
    """Before an edit: deny it until the work's note exists, and give the file's standards once."""
    raise typer.Exit(main(["gate"]))


@command.command()
def context() -> None:
    """At the start of a conversation: give the standards, the latest handoff and the decisions."""
    raise typer.Exit(main(["context"]))
