"""`werkmeister resume`."""

from __future__ import annotations

from werkmeister.cli import targets
from werkmeister.cli.converging import converge
from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle.request import Request, Verb


def command(feature: targets.FeatureArgument = None) -> None:
    """Start a paused feature's services again."""
    run = terminal.reading()
    name = targets.name(run, feature)
    terminal.table(converge(run, Request(Verb.RESUME, name)).summary)
