"""What `werkmeister status` prints. Editors and scripts poll it, so this does without the command's parser."""

from __future__ import annotations

from werkmeister.cli.terminal import terminal
from werkmeister.lifecycle.status import report, table
from werkmeister.model import json_form


def show(feature: str | None = None, *, as_json: bool, query: str | None = None) -> None:
    run = terminal.reading()
    status = report.gather(run, feature)
    terminal.warn(*run.warnings)
    found = json_form.dump(status) if query is None else report.search(status, query)
    if query is None and not as_json:
        terminal.table(table.lines(status))
    elif isinstance(found, str) and not as_json:
        terminal.out(found)
    else:
        terminal.json(found)


def main(arguments: list[str]) -> int:
    try:
        with terminal.ending_on_error():
            show(as_json="--json" in arguments)
    except KeyboardInterrupt:
        return 130
    return 0
