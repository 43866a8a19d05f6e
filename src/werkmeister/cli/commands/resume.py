"""`werkmeister resume`."""

from __future__ import annotations

from werkmeister.cli import targets
from werkmeister.cli.terminal import terminal


def command(feature: targets.FeatureArgument = None) -> None:
    """Start a paused feature's services again."""
    run = terminal.reading()
    name = targets.name(run, feature)
    terminal.table(terminal.play("resume", run.home, {"feature": name}, name).summary)
