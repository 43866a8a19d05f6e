"""`werkmeister restart`."""

from __future__ import annotations

from werkmeister.cli import targets
from werkmeister.cli.converging import converge
from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle.request import Request, Verb


def command(words: targets.Words = None) -> None:
    """Restart all of a feature's services, or the named ones.

    Naming a setup service runs it again.
    """
    run = terminal.reading()
    feature, services = targets.feature_and_services(run, words or ())
    terminal.table(converge(run, Request(Verb.RESTART, feature.name, services=services)).summary)
