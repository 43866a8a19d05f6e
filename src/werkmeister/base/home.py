"""The home: the folder that holds one installation's config and generated state."""

from __future__ import annotations

import hashlib
import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from werkmeister.base.environment import Environment
from werkmeister.base.errors import InputError, WerkmeisterError, attempting

# A unix socket's path holds about 100 bytes, and the longest name below the home takes 30.
_PLAIN_AND_SHORT = re.compile(r"[A-Za-z0-9_./-]{1,68}")


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def find(cls, env: Environment, given: str | Path | None = None) -> Home:
        config = env.own("CONFIG_FILE")
        chosen = given or env.get("WERKMEISTER_HOME") or (config and env.absolute(config).parent)
        path = Path(os.path.realpath(env.absolute(chosen or "~/.werkmeister")))
        if path.exists() and not path.is_dir():
            raise InputError(f"Werkmeister's home, {path}, is a file. Name a folder instead.")
        return cls(path)

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(os.fsencode(self.path)).hexdigest()[:8]

    @cached_property
    def prefix(self) -> str:
        """The start of this home's Docker names.

        The account's own folder comes from the user database, not from $HOME, so that a throwaway
        $HOME never gets the names of the live installation.
        """
        import pwd

        with suppress(KeyError):
            if self.path == Path(pwd.getpwuid(os.getuid()).pw_dir, ".werkmeister").resolve():
                return "werkmeister"
        return f"werkmeister-{self.id}"

    @property
    def command(self) -> Path:
        """The stable way to run Werkmeister, for daemons and hooks."""
        return self.path / "bin" / "werkmeister"

    @property
    def parsed(self) -> Path:
        """The folder of validated files and compiled templates, which can all be made again."""
        return self.path / "parsed"

    def state(self, name: str) -> Path:
        return self.path / "state" / f"{name}.json"

    def feature(self, slug: str) -> Path:
        """The folder of what is generated for one feature outside its workspace."""
        return self.path / "features" / slug

    def create(self) -> None:
        with attempting(f"create {self.path}"):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def socket(self, name: str) -> Path:
        return self.short / "run" / f"{name}.sock"

    @cached_property
    def short(self) -> Path:
        """A path to the home that fits a unix socket and needs no quoting in a daemon's config."""
        if _PLAIN_AND_SHORT.fullmatch(str(self.path)):
            return self.path
        link = Path(f"/tmp/werkmeister-{os.getuid()}", self.id)
        if (self.path / "run").is_dir():
            self._link(link)
        return link

    def create_run_folder(self) -> None:
        self.create()
        with attempting(f"create {self.path / 'run'}"):
            (self.path / "run").mkdir(mode=0o700, exist_ok=True)
        if self.short != self.path:
            self._link(self.short)

    def _link(self, link: Path) -> None:
        with attempting(f"create {link}"):
            link.parent.mkdir(mode=0o700, exist_ok=True)
            folder = link.parent.lstat()
            if folder.st_uid != os.getuid() or not stat.S_ISDIR(folder.st_mode) or folder.st_mode & 0o022:
                raise WerkmeisterError(f"{link.parent} is not this user's private folder. Delete it, and run again.")
            with suppress(FileExistsError):
                link.symlink_to(self.path)
