"""A log is masked when it is shown, by the secrets known then. One that is about to be forgotten is masked for good."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from werkmeister.base import files, masking
from werkmeister.base.errors import attempting
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.drivers.supervisor import programs
from werkmeister.model.stack import Stack


def handed_over(home: Home, stack: Stack) -> dict[str, str]:
    """The secrets that the stack's processes were last given, whatever their sources say by now."""
    found: dict[str, str] = {}
    for unit in (unit for unit in stack.services if unit.secrets):
        env = files.read_state_or_empty(programs.launch_file(home, stack.program_name(unit.name))).get("env", {})
        found |= {f"{unit.name}.{key}": env[key] for key in unit.secrets if key in env}
    return found


def in_file(path: Path, values: Mapping[str, str]) -> None:
    """No byte moves, since supervisord may be appending to the file, and a reader following it."""
    content = (files.read_bytes(path) or b"") if values else b""
    if (masked := masking.rub_out(content, values)) != content:
        with attempting(f"mask the secrets in {path}"), path.open("r+b") as stream:
            stream.write(masked)


def for_good(run: Run, slug: str, values: Mapping[str, str]) -> None:
    for path in (run.home.path / "logs").glob(f"{slug}.*") if values and not run.check else ():
        in_file(path, values)
