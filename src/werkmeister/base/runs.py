"""One run of the engine. It owns check mode and the list of changes, so that no other code has to."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from werkmeister.base import events, files, locks, rendering
from werkmeister.base.errors import WerkmeisterError, attempting
from werkmeister.base.home import Home


@dataclass(frozen=True)
class Change:
    summary: str
    path: Path | None = None
    before: str = ""
    after: str = ""


@dataclass
class Run:
    home: Home
    check: bool = False
    assets: Mapping[str, str] = field(default_factory=dict)
    """Templates and other text that ships with the collection, by its path there."""
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    asked: dict[str, str] = field(default_factory=dict, repr=False)
    """What secret commands have printed, so that one run asks each only once."""

    def preview(self) -> Run:
        """A run that only observes, and shares this one's warnings."""
        return Run(self.home, check=True, assets=self.assets, warnings=self.warnings, asked=self.asked)

    def warn(self, *messages: str) -> None:
        self.warnings.extend(message for message in dict.fromkeys(messages) if message not in self.warnings)

    def will(self, summary: str) -> bool:
        """Record a change, and say whether to make it: `if run.will("start api"): ...`."""
        self.changes.append(Change(summary))
        if not self.check:
            events.progress(summary)
        return not self.check

    def write(self, path: Path, text: str, *, mode: int = 0o644, secret: bool = False) -> bool:
        """Give a file this content and mode. A secret one is private and stays out of the diff."""
        mode = 0o600 if secret else mode
        before = files.read_text(path)
        if before == text and stat.S_IMODE(path.stat().st_mode) == mode:
            return False
        self.changes.append(Change(f"write {path}", path, *(("", "") if secret else (before or "", text))))
        if not self.check:
            self.home.create()
            files.write_text(path, text, mode)
        return True

    def edit(self, path: Path, text: str) -> bool:
        """Give a user's file this content, and leave it its mode."""
        return self.write(path, text, mode=stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644)

    def link(self, path: Path, target: Path) -> None:
        """Make a symlink, unless something is in its place."""
        if not os.path.lexists(path) and self.will(f"link {path} to {target}"):
            with attempting(f"link {path}"):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to(target)

    def write_state(self, path: Path, state: Mapping[str, Any]) -> bool:
        return self.write(path, files.state_text(state), secret=True)

    def delete(self, path: Path) -> bool:
        if not os.path.lexists(path):
            return False
        self.changes.append(Change(f"delete {path}", path))
        if not self.check:
            files.remove(path)
        return True

    def drop_if_empty(self, folder: Path) -> None:
        if not self.check:
            with suppress(OSError):
                folder.rmdir()

    def asset(self, name: str) -> str:
        if name not in self.assets:
            raise WerkmeisterError(f"{name} is missing from this installation. Install Werkmeister again.")
        return self.assets[name]

    def rendered(self, path: Path, template: str, context: Mapping[str, Any]) -> str:
        """What a generated file, of a kind that has # comments, should hold."""
        return rendering.stamped(self.asset(template), context, files.read_text(path))

    def render(self, path: Path, template: str, context: Mapping[str, Any], *, mode: int = 0o644) -> bool:
        return self.write(path, self.rendered(path, template, context), mode=mode)

    @contextmanager
    def lock(self, kind: locks.Kind, key: str = "") -> Iterator[None]:
        """Hold a lock, except in check mode, which must not even write a lock file."""
        if self.check:
            yield
        else:
            with locks.held(self.home, kind, key):
                yield

    def lock_repo(self, repo: Path) -> AbstractContextManager[None]:
        return self.lock("repo", files.digest(repo.resolve()))
