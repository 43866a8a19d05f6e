"""A repo's files as one feature sees them: its branch's, and beside them those that were never committed."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from werkmeister.base.documents import loading
from werkmeister.sources.checkouts import Checkout


def _content_of(path: Path) -> bytes | None:
    """A folder named .env is a Python environment, and no error."""
    return loading.read(path) if path.is_file() else None


class Tree:
    def __init__(self, checkout: Checkout, borrowed: Iterable[str] = (), dropped: Iterable[str] = ()) -> None:
        """What an earlier run found to be `borrowed` or `dropped` saves asking git."""
        self.checkout = checkout
        self.contents: dict[Path, bytes | None] = {}
        self.borrowed = set(borrowed)
        """Files that only the user's checkout has, uncommitted."""
        self.dropped = set(dropped)
        """Files that the user's checkout tracks, and the branch does not have."""

    @cached_property
    def _committed(self) -> set[str]:
        return set(self.checkout.repo.paths("ls-tree", "-r", "-z", "--name-only", self.checkout.start.ref))

    def _of_branch(self, name: str) -> bytes | None:
        if self.checkout.has_files:
            return _content_of(self.checkout.root / name)
        if name not in self._committed:
            return None
        asked = f"{self.checkout.start.ref}:{name}\n"
        answer = self.checkout.repo.run("cat-file", "--batch", "--follow-symlinks", stdin=asked)
        head, _newline, body = answer.partition("\n")
        return body[:-1].encode(errors="surrogateescape") if " blob " in head else None

    def _is_tracked(self, name: str) -> bool:
        if name in self.borrowed or name in self.dropped:
            return name in self.dropped
        return self.checkout.repo.attempt("--literal-pathspecs", "ls-files", "--error-unmatch", "--", name).ok

    def _find(self, path: Path) -> bytes | None:
        if not path.is_relative_to(self.checkout.source):
            return _content_of(path)
        name = str(path.relative_to(self.checkout.source))
        own = self._of_branch(name)
        if own is not None or not path.is_file():
            return own
        if self._is_tracked(name):
            self.dropped.add(name)
            return None
        self.borrowed.add(name)
        return _content_of(path)

    def may_have(self, name: str) -> bool:
        return (self.checkout.source / name).is_file() or self._of_branch(os.path.normpath(name)) is not None

    @property
    def findings(self) -> dict[str, list[str]]:
        return {"borrowed": sorted(self.borrowed), "dropped": sorted(self.dropped)}

    def read(self, name: str | Path) -> bytes | None:
        """A file by its path in the user's checkout, or from that checkout's root."""
        path = Path(os.path.normpath(self.checkout.source / name))
        if path not in self.contents:
            self.contents[path] = self._find(path)
        return self.contents[path]
