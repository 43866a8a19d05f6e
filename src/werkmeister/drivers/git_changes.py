"""What differs from a commit in some folders of a checkout. Git finds that far sooner than a walk in Python."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from werkmeister.base.clock import in_parallel
from werkmeister.base.environment import Environment
from werkmeister.drivers.git import Git

_TIMEOUT = 120
_STATUS = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-uall", "--ignored=matching")
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1, "!": 1}
_HIDDEN = re.compile(r"\0[Sa-z] ([^\0]+)")
_MOST_HIDDEN = 1000
"""More files than this are hidden by a sparse checkout, and not by somebody who edits them."""


class Difference(StrEnum):
    EDITED = "edited"
    UNTRACKED = "untracked"
    IGNORED = "ignored"


@dataclass(frozen=True)
class Survey:
    commit: str
    paths: Mapping[str, Difference]
    """A path may be a whole folder: an ignored one, a submodule or an inner repo."""


@dataclass
class Surveyor:
    """It remembers its answers, so clear it once anything may have written to a checkout."""

    env: Environment
    _known: dict[tuple[Path, tuple[str, ...]], Survey] = field(default_factory=dict)

    def clear(self) -> None:
        self._known.clear()

    def _ask(self, top: Path, folders: Sequence[str]) -> Survey:
        def output(arguments: Sequence[str]) -> str:
            limits = () if "." in folders else folders
            return Git(self.env, top).run("--literal-pathspecs", *arguments, "-z", "--", *limits, timeout=_TIMEOUT)

        status, listing = in_parallel(output, [_STATUS, ("ls-files", "-v")])
        # `git status` passes over an edit to a file that is marked skip-worktree or assume-unchanged.
        hidden = _HIDDEN.findall(f"\0{listing}")
        commit, paths = "", dict.fromkeys(hidden if len(hidden) <= _MOST_HIDDEN else (), Difference.EDITED)
        for entry in status.split("\0"):
            if entry.startswith("# branch.oid "):
                commit = entry.rpartition(" ")[2]
            elif count := _FIELDS_BEFORE_PATH.get(entry[:1]):
                kind = {"?": Difference.UNTRACKED, "!": Difference.IGNORED}.get(entry[0], Difference.EDITED)
                paths[entry.split(" ", count)[count].rstrip("/")] = kind
        return Survey(commit, paths)

    def survey(self, top: Path, folders: Sequence[str]) -> Survey:
        """`folders` are relative to `top`. The answer may cover more."""
        key = (top, (".",) if "." in folders or (top, (".",)) in self._known else tuple(folders))
        if key not in self._known:
            self._known[key] = self._ask(*key)
        return self._known[key]

    def between(self, top: Path, first: str, second: str) -> list[str] | None:
        """The paths in which two commits differ. None if git no longer has one of them."""
        if first == second:
            return []
        finished = Git(self.env, top).attempt("diff-tree", "-r", "-z", "--name-only", first, second, "--")
        return finished.out.split("\0")[:-1] if finished.ok else None

    def tracked(self, top: Path, folders: Sequence[str]) -> list[str]:
        return Git(self.env, top).paths("--literal-pathspecs", "ls-files", "-z", "--", *folders)
