"""`werkmeister registry`."""

from __future__ import annotations

import typer

from werkmeister.cli.terminal import terminal

command = typer.Typer(help="The services that this machine's repos declare.", no_args_is_help=True)


@command.command()
def sync() -> None:
    """Check each repo's fragment, and write the home's services.yaml."""
    terminal.out(*terminal.play("registry", terminal.reading().home, {}, "registry").summary)
