"""Other file systems below a folder. Deleting the folder would empty them."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from werkmeister.base.errors import RefusedError


def below(folder: Path) -> list[Path]:
    """From the mount table, since a bind mount on one disk looks like any other folder."""
    import psutil

    real = Path(os.path.realpath(folder))
    points = {Path(each.mountpoint) for each in psutil.disk_partitions(all=True)}
    return sorted(point for point in points if point.is_relative_to(real))


def refuse_below(folder: Path) -> None:
    if found := below(folder):
        listed = "".join(f"\n  umount {shlex.quote(str(point))}" for point in reversed(found))
        raise RefusedError(f"Deleting {folder} would empty what is mounted there. Unmount it first:{listed}")
