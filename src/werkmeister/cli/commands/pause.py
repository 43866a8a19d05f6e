"""`werkmeister pause`."""

from __future__ import annotations

from werkmeister.cli import targets
from werkmeister.cli.converging import converge
from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle.request import Request, Verb


def command(feature: targets.FeatureArgument = None) -> None:
    """Free a feature's memory until `resume`.

    Its containers, data and slot stay.
    """
    run = terminal.reading()
    name = targets.name(run, feature)
    terminal.out(*converge(run, Request(Verb.PAUSE, name)).summary)
