"""`werkmeister intercept`."""

from __future__ import annotations

from typing import Annotated

import typer

from werkmeister.cli import targets
from werkmeister.cli.terminal import terminal


def command(
    words: targets.Words = None,
    end: Annotated[bool, typer.Option("--end", help="End the intercepts instead.")] = False,
) -> None:
    """Bring the cluster's requests that carry a feature's x-feature header to its own services."""
    run = terminal.reading()
    feature, services = targets.feature_and_services(run, words or ())
    variables = {"feature": feature.name, "services": services, "werkmeister_state": "absent" if end else "present"}
    terminal.out(*terminal.play("intercept", run.home, variables, feature.name).summary)
