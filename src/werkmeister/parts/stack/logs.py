"""The logs of several services as one stream, with secrets masked."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from werkmeister.base import masking
from werkmeister.model.stack import Role, RuntimeKind, Unit
from werkmeister.parts.stack.live import LiveStack

_PAUSE = 0.25
Reader = Callable[[], list[str]]


def _file_reader(path: Path) -> Reader:
    """Reads the whole lines that were added since the last call, through rotations."""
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


def _container_reader(live: LiveStack, unit: Unit) -> Reader:
    """Asks for spans of time, which goes on working when the container is replaced."""
    since = time.time()

    def read() -> list[str]:
        nonlocal since
        text, until = b"", time.time() - _PAUSE / 2
        if until > since and (container := live.containers.container(unit)):
            with live.containers.docker.to(f"read the log of {unit.name}", gone_is_fine=True) as sdk:
                text = sdk.logs(container.id, since=since, until=until)
            since = until
        return text.decode(errors="replace").splitlines()

    return read


def _reader(live: LiveStack, unit: Unit) -> Reader:
    if unit.runtime == RuntimeKind.CONTAINER and unit.role == Role.SERVICE:
        return _container_reader(live, unit)
    return _file_reader(live.runtime(unit).log_file(unit))


def units(live: LiveStack, names: Sequence[str]) -> list[Unit]:
    """The named ones, or else all that can have a log."""
    return [live.unit(name) for name in names] or [unit for unit in live.stack.units.values() if unit.role != Role.TOOL]


def lines(live: LiveStack, units: Sequence[Unit], tail: int, *, follow: bool) -> Iterator[tuple[str | None, str]]:
    """Each line with its service's name. While following, a pause gives (None, ""), so that a reader can stop."""
    readers = []
    for unit in units:
        # In this order, a line that is written between the two is shown twice, and not never.
        readers.append((unit, _reader(live, unit)))
        yield from ((unit.name, line) for line in live.runtime(unit).last_lines(unit, tail).splitlines())
    while follow:
        for unit, read in readers:
            if new := read():
                values = live.runtime(unit).log_secrets(unit)
                yield from ((unit.name, masking.mask(line, values)) for line in new)
        yield None, ""
        time.sleep(_PAUSE)
