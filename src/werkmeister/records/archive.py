"""The home's archive, where a user's files go instead of being deleted."""

from __future__ import annotations

import os
import shutil
import time
from pathlib import Path

from werkmeister.base.errors import attempting
from werkmeister.base.home import Home


def new_folder(home: Home, slug: str) -> Path:
    """A name that is not in use. The folder comes to exist when something is put in it."""
    stem = home.path / "archive" / f"{slug}-{time.strftime('%Y%m%d-%H%M%S')}"
    return next(path for n in range(1, 10_000) if not (path := stem if n == 1 else Path(f"{stem}-{n}")).exists())


def move(folder: Path, path: Path, workspace: Path) -> Path:
    """Move a file or folder of a workspace to the same place below `folder`."""
    target = folder / path.relative_to(workspace)
    with attempting(f"archive {path}"):
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_dir() and not path.is_symlink():
            for child in os.listdir(path):
                move(folder, path / child, workspace)
            path.rmdir()
        else:
            shutil.move(path, target)
    return target
