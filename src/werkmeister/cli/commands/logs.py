"""`werkmeister logs`."""

from __future__ import annotations

from typing import Annotated

import typer

from werkmeister.cli import targets
from werkmeister.cli.terminal import terminal
from werkmeister.parts.stack import logs
from werkmeister.parts.stack.live import LiveStack


def command(
    words: targets.Words = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new lines.")] = False,
    tail: Annotated[
        int, typer.Option("--tail", "-n", min=0, metavar="NUMBER", help="How many old lines of each service.")
    ] = 100,
) -> None:
    """Print the logs of a feature's services, with secrets masked."""
    run = terminal.reading()
    feature, names = targets.feature_and_services(run, words or ())
    live = LiveStack.of(run, feature)
    units = logs.units(live, names)
    width = max(len(unit.name) for unit in live.stack.units.values())
    for name, line in logs.lines(live, units, tail, follow=follow):
        if name is not None:
            terminal.out(line if len(names) == 1 else f"{name:<{width}} | {line}")
