"""`werkmeister doctor`."""

from __future__ import annotations

from typing import Annotated

import typer

from werkmeister.cli.commands import AsJson
from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle.doctor import audit


def command(
    fix: Annotated[bool, typer.Option("--fix", help="Repair what is safe to repair.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check this machine, and name each problem with its fix."""
    run = terminal.reading()
    result = audit.report(audit.examine(run))
    can_fix = any(finding["fixable"] for finding in result["findings"])
    if fix and can_fix:
        with terminal.working(run, "check this machine") as working:
            result = audit.converge(working, fix=True)
    if as_json:
        terminal.json({key: result[key] for key in ("version", "ok", "findings", "fixed")})
    else:
        terminal.out(*result["summary"])
        if can_fix and not fix:
            terminal.note("Run `werkmeister doctor --fix` for what doctor can fix.")
    raise typer.Exit(0 if result["ok"] else 1)
