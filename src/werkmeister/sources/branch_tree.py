"""The names in a repo's folders, which must read the same before it has a worktree as after."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath

from werkmeister.base.documents import loading
from werkmeister.base.runs import Run
from werkmeister.drivers.git import Git
from werkmeister.sources import checkouts, demo
from werkmeister.sources.checkouts import Checkout

Folder = PurePosixPath


def upwards(path: str) -> list[Folder]:
    """A service's folder, and its parents up to the repo's root."""
    folder = Folder(os.path.normpath(path))
    return [folder, *folder.parents]


def _on_disk(folder: Path) -> dict[str, bool]:
    try:
        with os.scandir(folder) as entries:
            return {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
    except OSError:
        return {}


class Tree:
    def __init__(self, run: Run, checkout: Checkout) -> None:
        self.run, self.checkout = run, checkout
        self._is_there = checkout.has_files
        self._submodules: set[Folder] = set()

    def _coming_files(self) -> list[str]:
        source = self.checkout.source
        if demo.is_pending(self.run, source):
            return list(demo.files_of(self.run, self.checkout.name))
        rows = [
            row.split("\t", 1)
            for row in Git(self.run.env, source).paths("ls-tree", "-r", "-z", self.checkout.start.ref)
        ]
        self._submodules = {Folder(name) for facts, name in rows if facts.startswith("160000")}
        names = [f"{name}/.git" if facts.startswith("160000") else name for facts, name in rows]
        if (source / ".worktreeinclude").is_file():
            names += Git(self.run.env, source).paths(
                "ls-files", "-z", "--others", "--ignored", "--exclude-from=.worktreeinclude"
            )
        return names

    @cached_property
    def _coming(self) -> dict[str, dict[str, bool]]:
        folders: dict[str, dict[str, bool]] = {}
        for path in self._coming_files():
            is_folder = False
            while path:
                path, _slash, name = path.rpartition("/")
                folders.setdefault(path or ".", {})[name] = is_folder
                is_folder = True
        return folders

    def entries(self, folder: Folder) -> dict[str, bool]:
        """Whether each name in a folder is itself a folder."""
        if self._is_there:
            return _on_disk(self.checkout.root / folder)
        coming = self._coming.get(str(folder), {})
        in_submodule = not self._submodules.isdisjoint((folder, *folder.parents))
        return _on_disk(self.checkout.source / folder) if in_submodule else coming

    def _find(self, folder: Folder, parts: Sequence[str]) -> Iterator[Folder]:
        first, rest = parts[0], parts[1:]
        # fnmatch would compile each of some thirty plain names, on every up.
        is_glob = not set(first).isdisjoint("*?[")
        if first == "**" and rest:
            yield from self._find(folder, rest)
        for name, is_folder in sorted(self.entries(folder).items()):
            is_skipped = name != first and (name == "node_modules" or (name[0] == "." and first[0] != "."))
            if is_skipped or not (fnmatchcase(name, first) if is_glob else name == first):
                continue
            if not rest:
                yield folder / name
            elif is_folder:
                yield from self._find(folder / name, parts if first == "**" else rest)

    def find(self, folder: Folder, pattern: str) -> list[Folder]:
        """What a glob matches from a folder. A wildcard passes over hidden names and installed packages."""
        return list(dict.fromkeys(self._find(folder, Folder(pattern).parts)))

    def read(self, path: Folder) -> bytes:
        if self.entries(path.parent).get(path.name, True):
            return b""
        found = checkouts.read(self.run, self.checkout, str(path))
        return found[1] if found else loading.read(self.checkout.source / path) or b""
