"""Which start-up files each shell reads."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.commands import Command, capture
from werkmeister.base.environment import Environment
from werkmeister.base.errors import InputError, UnavailableError
from werkmeister.parts.account import blocks

SHELLS = ("zsh", "bash", "fish")


@dataclass(frozen=True)
class Dotfile:
    path: Path
    shell: str

    @property
    def block_goes_on_top(self) -> bool:
        """Debian's .bashrc returns early unless the shell is interactive, which `ssh host command` is not."""
        return self.path.name == ".bashrc"


def lines(path: Path) -> list[str]:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Replace it with one.")
    return blocks.split(files.read_text(path) or "")


def zsh_folder(env: Environment) -> Path:
    """ZDOTDIR comes from the environment or from the system's zshenv, which is all that `zsh -f` reads."""
    named = env.get("ZDOTDIR")
    if not named:
        with suppress(UnavailableError):
            answer = capture(Command(["zsh", "-f", "-c", 'print; print -r -- "$ZDOTDIR"'], env.variables), timeout=30)
            named = answer.out.splitlines()[-1] if answer.ok and answer.out else ""
    return env.absolute(named or "~")


def zshenvs(env: Environment) -> list[Path]:
    """Where ~/.zshenv is what sets ZDOTDIR, a first shell reads only that, and its children only the other."""
    own, first = zsh_folder(env) / ".zshenv", env.absolute("~/.zshenv")
    is_read = any("ZDOTDIR" in line or blocks.BEGIN in line or ">>> sandbox config" in line for line in lines(first))
    return list(dict.fromkeys([*([first] if is_read else []), own]))


def _bash(env: Environment) -> list[Path]:
    """A login shell reads only the first profile that exists, so a new one must not hide another."""
    profiles = [env.absolute(f"~/{name}") for name in (".bash_profile", ".bash_login", ".profile")]
    profile = next((path for path in profiles if path.exists()), profiles[-1])
    reads_bashrc = any(".bashrc" in line and not line.lstrip().startswith("#") for line in lines(profile))
    return [env.absolute("~/.bashrc"), *([] if reads_bashrc else [profile])]


def _fish(env: Environment) -> list[Path]:
    return [_fish_folder(env) / "conf.d" / "werkmeister.fish"]


def _fish_folder(env: Environment) -> Path:
    return env.absolute(env.get("XDG_CONFIG_HOME") or "~/.config") / "fish"


def in_use(env: Environment) -> list[str]:
    """zsh always, since agents and editors start it whatever the login shell is."""
    login = os.path.basename(env.get("SHELL"))
    traces = {"bash": env.absolute("~/.bashrc"), "fish": _fish_folder(env)}
    return ["zsh", *(shell for shell, trace in traces.items() if shell == login or trace.exists())]


def of(env: Environment, shells: Sequence[str]) -> list[Dotfile]:
    """Two names for one file count once."""
    finders = {"zsh": zshenvs, "bash": _bash, "fish": _fish}
    found: dict[str, Dotfile] = {}
    for shell in shells:
        for path in finders[shell](env):
            found.setdefault(os.path.realpath(path), Dotfile(path, shell))
    return list(found.values())
