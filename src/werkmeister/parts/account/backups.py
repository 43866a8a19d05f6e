"""The copy of each file that was made before we first edited it."""

from __future__ import annotations

import itertools
import os
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.runs import Run


def recorded(run: Run) -> dict[Path, Path | None]:
    """The backup of each file that was edited; None for one that did not exist."""
    kept = files.read_state_or_empty(run.home.state("shell")).get("backups", {})
    return {Path(path): Path(backup) if backup else None for path, backup in kept.items()}


def copy(run: Run, path: Path) -> Path | None:
    """Copy a file to a name beside it, over no earlier copy. It is private, since dotfiles hold tokens."""
    text = files.read_text(path)
    if text is None:
        return None
    names = (f"{path.name}.before-werkmeister{f'-{number}' if number > 1 else ''}" for number in itertools.count(1))
    candidates = map(path.with_name, names)
    backup = next(each for each in candidates if not os.path.lexists(each) or files.read_text(each) == text)
    run.write(backup, text, secret=True)
    return backup


def keep(run: Run, path: Path) -> None:
    known = recorded(run)
    if path not in known:
        known[path] = copy(run, path)
        run.write_state(run.home.state("shell"), {"backups": {str(each): copied for each, copied in known.items()}})


def forget(run: Run) -> None:
    run.delete(run.home.state("shell"))
