"""`werkmeister pause`."""

from __future__ import annotations

from werkmeister.cli import targets
from werkmeister.cli.terminal import terminal


def command(feature: targets.FeatureArgument = None) -> None:
    """Free a feature's memory. Its containers, data and slot stay, for `resume`."""
    run = terminal.reading()
    name = targets.name(run, feature)
    terminal.out(*terminal.play("pause", run.home, {"feature": name}, name).summary)
