"""Running the table of parts for a command."""

from __future__ import annotations

from werkmeister.base.runs import Run
from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle import runner
from werkmeister.lifecycle.request import Request
from werkmeister.lifecycle.runner import Outcome


def converge(run: Run, request: Request, *, check: bool = False) -> Outcome:
    with terminal.working(run, f"check {request.feature}", check=check) as working:
        return runner.converge(working, request)
