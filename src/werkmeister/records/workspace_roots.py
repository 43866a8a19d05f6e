"""Whether the folder that holds workspaces is really there. On a disk that is not mounted, it looks empty."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.errors import RefusedError
from werkmeister.base.home import Home

_MARKER = ".werkmeister-workspaces"
_WHY = "While Werkmeister can see this file, it knows that this disk is mounted.\n"


def _is_in_home(home: Home, root: Path) -> bool:
    return Path(os.path.realpath(root)).is_relative_to(home.path)


def mark(home: Home, root: Path) -> None:
    """Keep a root from ever being empty."""
    if not _is_in_home(home, root) and not (root / _MARKER).exists():
        files.write_text(root / _MARKER, _WHY)


def why_unseen(home: Home, workspace: Path) -> RefusedError | None:
    """For a workspace that is not there. None if its absence is proven."""
    root = workspace.parent
    if workspace.is_symlink():
        return RefusedError(
            f"{workspace} is a link to {workspace.readlink()}, which cannot be seen. "
            "Mount its disk. If it is gone for good, delete the link."
        )
    try:
        if os.listdir(root) or _is_in_home(home, root):
            return None
        state = "is empty"
    except FileNotFoundError:
        if _is_in_home(home, root):
            return None
        state = "is missing"
    except OSError as error:
        state = f"cannot be read ({error.strerror})"
    return RefusedError(
        f"{root}, which holds the workspace {workspace.name}, {state}. Mount its disk, or move it back. If it is gone "
        f"for good, say so with: mkdir -p {shlex.quote(str(root))} && touch {shlex.quote(str(root / _MARKER))}"
    )
