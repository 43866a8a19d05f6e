"""`werkmeister use`."""

from __future__ import annotations

from typing import Annotated

import typer

from werkmeister.cli import targets
from werkmeister.cli.terminal import terminal


def command(
    feature: targets.FeatureArgument = None,
    none: Annotated[bool, typer.Option("--none", help="Have no default, and give the ports back.")] = False,
) -> None:
    """Make a feature the default on the shared hosts, and lend it the usual ports, such as localhost:3000."""
    run = terminal.reading()
    variables = {"werkmeister_state": "absent"} if none else {"feature": targets.feature(run, feature).name}
    terminal.out(*terminal.play("use", run.home, variables, "use").summary)
