"""`werkmeister down`."""

from __future__ import annotations

from typing import Annotated

import typer

from werkmeister.cli import targets
from werkmeister.cli.converging import converge
from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle.request import Request, Verb


def command(
    feature: targets.FeatureArgument = None,
    volumes: Annotated[bool, typer.Option("--volumes", help="Delete its data too.")] = False,
) -> None:
    """Stop a feature's services. Its source, data and slot stay."""
    run = terminal.reading()
    name = targets.name(run, feature)
    terminal.out(*converge(run, Request(Verb.DOWN, name, remove_volumes=volumes)).summary)
