"""The workspace's .env: the feature's variables above a line, and the user's own below it."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.drivers.containers.compose import env_file_text
from werkmeister.model.stack import Stack
from werkmeister.records import stack_records

_HEADER = "# Written by Werkmeister: this feature, as programs on the host see it.\n"
_DIVIDER = "# What you add below this line is kept.\n"


def _line(key: str, value: str) -> str:
    """Quoted so that a shell, Compose and dotenv libraries read the same value."""
    if re.fullmatch(r"[\w@%+=:,./-]*", value):
        return f"{key}={value}\n"
    return env_file_text({key: value}) if "'" in value else f"{key}='{value}'\n"


def users_lines(current: str, ours: Collection[str]) -> str:
    if _DIVIDER in current:
        return current.partition(_DIVIDER)[2]
    if _HEADER.startswith(current[: len(_HEADER)]):
        return ""
    lines = current.splitlines(keepends=True)
    return "".join(line for line in lines if line.removeprefix("export ").partition("=")[0].strip() not in ours)


def for_shells(home: Home, stack: Stack) -> dict[str, str]:
    """COMPOSE_FILE keeps a plain `docker compose` inside a worktree from finding the repo's own file."""
    return {**stack.variables, "COMPOSE_FILE": str(stack.compose_file), "WERKMEISTER_HOME": str(home.path)}


def write(run: Run, stack: Stack) -> None:
    path = Path(stack.workspace, ".env")
    ours = "".join(_line(key, value) for key, value in stack.variables.items())
    text = _HEADER + ours + _DIVIDER + users_lines(files.read_text(path) or "", stack.variables)
    run.write(path, text, secret=stack_records.is_private(stack, path))
