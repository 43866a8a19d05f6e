"""The phase gate, as the whole process that an agent starts before each edit, against a bare Python."""

from __future__ import annotations

import itertools
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import harness
from tests.support.machine import process

GOAL = 4.0
NOTES = (50, 1000)
STANDARDS = {
    "universal": ["Write the test first."],
    "domains": {f"part-{n}": {"applies_to": [f"src/part-{n}/**"], "summary": "Keep it small."} for n in range(10)},
    "phase_gate": {"exempt": ["docs/**", "*.md"]},
}
NOTE = """\
---
type: decision
status: {status}
phase: research
author: agent-{n}
refs: [app/src/part-{n}/index.py]
---

# Option {n}

{body}
"""


def _edit(machine: Any, notes: int, *, is_decided: bool) -> Callable[[], None]:
    """With no decided note, the gate reads every note and denies. With one in the middle, it matches the standards."""
    name = f"notes-{notes}-{'decided' if is_decided else 'open'}"
    machine.up(name, start=False, starting_prompt="Make the search faster.\n" * 20)
    workspace: Path = machine.workspace(name)
    for n in range(2, notes + 2):
        status = "decided" if is_decided and n == notes // 2 else "open"
        text = NOTE.format(n=n, status=status, body="One thing that speaks for this option, and one against it.\n" * 15)
        (workspace / f".werkmeister/notes/{n:03}-decision-option-{n}.md").write_text(text)
    edit = {"file_path": str(workspace / "app/src/part-3/index.py"), "old_string": "a", "new_string": "b"}
    expected, sessions = b"Keep it small." if is_decided else b'"permissionDecision": "deny"', itertools.count()

    def ask() -> None:
        request = {"session_id": str(next(sessions)), "cwd": str(workspace), "tool_name": "Edit", "tool_input": edit}
        argv = [machine.home / "bin" / "werkmeister", "hook", "gate"]
        done = subprocess.run(argv, input=json.dumps(request).encode(), capture_output=True, env=machine.env)
        if expected not in done.stdout:
            raise RuntimeError(f"the gate did not say {expected!r}: {done}")

    return ask


def main() -> None:
    with harness.machine() as machine:
        machine.repo("app", {"api": process()}, {".werkmeister/standards.json": json.dumps(STANDARDS)})
        gates = {f"gate, {notes:,} open decisions": _edit(machine, notes, is_decided=False) for notes in NOTES}
        gates |= {f"gate, {notes:,} notes and a standard": _edit(machine, notes, is_decided=True) for notes in NOTES}

        def bare() -> None:
            subprocess.run([sys.executable, "-c", "pass"], input=b"", capture_output=True, env=machine.env, check=True)

        seconds = harness.in_turns({"bare": bare, **gates}, rounds=61)
    harness.report([harness.Row(name, "`python -c pass`", seconds[name], seconds["bare"], GOAL) for name in gates])


if __name__ == "__main__":
    main()
