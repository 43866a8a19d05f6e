"""A feature's data is a list of parts, and each travels as a tar stream with the one top folder `ROOT`."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import IO, Any

from werkmeister.base.errors import WerkmeisterError, attempting

ROOT = "data"
CHUNK = 1 << 20
_HOLE = bytes(1 << 16)


class PartKind(StrEnum):
    VOLUME = "volume"
    FOLDER = "folder"
    """A service's data folder."""
    TREE = "tree"
    """A folder in a repo."""
    FILE = "file"
    """A file in a repo. For this kind and the next, `ROOT` stands for the folder around it."""
    SQLITE = "sqlite"
    """A database in a repo, with its side files."""


@dataclass(frozen=True)
class Part:
    kind: PartKind
    key: str
    """What it is called in every feature: a volume's name in the Compose file, a data folder's service, or a path."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """The user's own labels on a volume."""
    foreign: bool = False
    """Whether a folder holds files of other users, which only Docker can read and make for us."""
    file: str = ""
    size: int = 0
    crc: int = 0

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Part:
        return cls(**{**state, "kind": PartKind(state["kind"])})

    @property
    def is_volume(self) -> bool:
        return self.kind == PartKind.VOLUME

    @property
    def is_in_repo(self) -> bool:
        return self.kind not in (PartKind.VOLUME, PartKind.FOLDER)

    def __str__(self) -> str:
        if self.is_in_repo:
            return self.key + "/" * (self.kind == PartKind.TREE)
        return f"the volume {self.key}" if self.is_volume else f"the data folder of {self.key}"


Stream = Generator[bytes, None, None]
Reader = Callable[[Part], Stream]


def write_sparse(chunks: Iterable[bytes], target: IO[bytes]) -> None:
    """Write, and leave holes for long runs of zeros."""
    for chunk in chunks:
        for first in range(0, len(chunk), len(_HOLE)):
            block = chunk[first : first + len(_HOLE)]
            if block == _HOLE:
                target.seek(len(block), os.SEEK_CUR)
            else:
                target.write(block)
    target.truncate()


def keep(part: Part, chunks: Iterable[bytes], folder: Path) -> Part:
    """Write a part to a new file in `folder`, and return it with what is needed to find and check that."""
    path, crc = folder / f"{part.kind}-{os.urandom(6).hex()}.tar", 0

    def summed() -> Iterator[bytes]:
        nonlocal crc
        for chunk in chunks:
            crc = zlib.crc32(chunk, crc)
            yield chunk

    with attempting(f"write a copy of {part} to {folder}"):
        folder.mkdir(mode=0o700, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as target:
            write_sparse(summed(), target)
        return replace(part, file=path.name, size=path.stat().st_size, crc=crc)


def flush(kept: Iterable[Part], folder: Path) -> None:
    """Have the files reach the disk. It is apart from `keep` so that no stopped service waits for it."""
    for part in kept:
        with attempting(f"write {folder / part.file}"), (folder / part.file).open("rb") as stream:
            os.fsync(stream.fileno())


def reader(folder: Path) -> Reader:
    """Reads kept parts. A stream that is not what was written ends in an error."""

    def read(part: Part) -> Stream:
        path, crc = folder / part.file, 0
        with attempting(f"read {path}"), path.open("rb") as stream:
            while chunk := stream.read(CHUNK):
                crc = zlib.crc32(chunk, crc)
                yield chunk
        if crc != part.crc:
            raise WerkmeisterError(f"{path}, the copy of {part}, is damaged: it is not what was saved.")

    return read
