"""`werkmeister test`."""

from __future__ import annotations

import subprocess
import sys

import typer

from werkmeister.base.errors import attempting
from werkmeister.cli import targets
from werkmeister.cli.terminal import terminal
from werkmeister.parts.agent import testing
from werkmeister.parts.stack import shells
from werkmeister.parts.stack.live import LiveStack


def command(words: targets.Words = None) -> None:
    """Run a service's tests where it runs, with its environment.

    Their exit code is passed on. With no service, it runs those of all. Words after -- go to the test command.
    """
    run = terminal.reading()
    feature, names = targets.feature_and_services(run, words or ())
    live, at_terminal = LiveStack.of(run, feature), sys.stdin.isatty() and sys.stdout.isatty()
    units, codes = testing.choose(live, names), {}
    terminal.warn(*shells.warnings(live))
    for unit in units:
        tests = testing.command(live, unit, terminal.trailing or (), at_terminal=at_terminal)
        terminal.note(f"{unit.name}: {testing.script(unit)}")
        if len(units) == 1:
            terminal.become(tests)
        with attempting(f"run the tests of {unit.name}"):
            code = subprocess.call(tests.argv, cwd=tests.cwd, env=tests.env)
        codes[unit.name] = code if code >= 0 else 128 - code
    terminal.note(", ".join(f"{name} {f'failed ({code})' if code else 'passed'}" for name, code in codes.items()))
    raise typer.Exit(next(filter(None, codes.values()), 0))
