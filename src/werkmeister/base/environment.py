"""The variables and the current folder of whoever asked for a run."""

from __future__ import annotations

import os
import pwd
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Environment:
    """Only a front door looks at its own process. So one process can serve several callers at once."""

    variables: Mapping[str, str] = field(repr=False)
    folder: Path

    @classmethod
    def of_process(cls) -> Environment:
        """The current folder may have been deleted, as a removed workspace is."""
        try:
            folder = Path.cwd()  # noqa: TID251
        except FileNotFoundError:
            folder = Path("/")
        return cls(dict(os.environ), folder)  # noqa: TID251

    def get(self, name: str, default: str = "") -> str:
        return self.variables.get(name) or default

    def own(self, name: str) -> str | None:
        """One of Werkmeister's variables, under its newer or its older name."""
        return self.get(f"WERKMEISTER_{name}") or self.get(f"SANDBOX_{name}") or None

    @property
    def account(self) -> Path:
        """The user's own folder, which `~` stands for."""
        return Path(self.get("HOME") or pwd.getpwuid(os.getuid()).pw_dir)

    @property
    def search_path(self) -> list[str]:
        return os.get_exec_path(self.variables)  # noqa: TID251

    def absolute(self, path: str | Path, base: Path | None = None) -> Path:
        """A path as a user types it. A relative one starts at `base`, or else at the current folder."""
        first, slash, rest = str(path).partition("/")
        # For `~name`, expanduser asks the user database and not the environment.
        expanded = f"{self.account}{slash}{rest}" if first == "~" else os.path.expanduser(path)  # noqa: TID251
        return Path(os.path.normpath(self.folder / (base or "") / expanded))
