"""Following a log file while a program writes it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from werkmeister.base.commands import OnLines

Reader = Callable[[], list[str]]
"""Each call returns the whole lines that were added since the last."""
_PAUSE = 0.1


def reader(path: Path) -> Reader:
    """It starts at the file's end, and goes on through rotations."""
    status = path.stat() if path.exists() else None
    inode, position = (status.st_ino, status.st_size) if status else (0, 0)

    def read() -> list[str]:
        nonlocal inode, position
        try:
            with path.open("rb") as stream:
                now = os.fstat(stream.fileno())
                if now.st_ino != inode or now.st_size < position:
                    inode, position = now.st_ino, 0
                stream.seek(position)
                whole = b"".join(stream.read().rpartition(b"\n")[:2])
        except FileNotFoundError:
            return []
        position += len(whole)
        return whole.decode(errors="replace").splitlines()

    return read


@contextmanager
def following(path: Path, on_lines: OnLines) -> Iterator[None]:
    """Pass on the lines that are added while the block runs."""
    read, is_over = reader(path), threading.Event()

    def follow() -> None:
        while not is_over.wait(_PAUSE):
            on_lines(read())

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
    on_lines(read())
