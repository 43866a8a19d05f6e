"""`werkmeister pause`."""

from __future__ import annotations

from werkmeister.cli import targets
from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle.request import Request, Verb


def command(feature: targets.FeatureArgument = None) -> None:
    """Free a feature's memory. Its containers, data and slot stay, for `resume`."""
    run = terminal.reading()
    name = targets.name(run, feature)
    terminal.out(*terminal.converge(run, Request(Verb.PAUSE, name)))
