"""The one place where the engine runs other programs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from werkmeister.base.errors import UnavailableError, WerkmeisterError


@dataclass(frozen=True)
class Command:
    """A program to run. `env` is its whole environment."""

    argv: Sequence[str | Path]
    env: Mapping[str, str]
    cwd: Path | None = None


@dataclass(frozen=True)
class Finished:
    code: int
    out: str
    err: str

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def complaint(self) -> str:
        """The end of what the program said."""
        lines = (self.err.strip() or self.out.strip() or f"exit code {self.code}").splitlines()
        return "\n".join(lines[-15:])


class TimedOutError(UnavailableError):
    """A program was ended because it took too long."""


def capture(command: Command, *, stdin: str = "", timeout: float | None = None) -> Finished:
    """Run to the end, whatever the exit code. The program has no terminal, so it can never prompt."""
    import signal
    import subprocess

    name = os.path.basename(command.argv[0])
    try:
        process = subprocess.Popen(
            command.argv,
            cwd=command.cwd,
            env=command.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        missing = command.cwd if command.cwd and not command.cwd.is_dir() else name
        raise UnavailableError(f"Could not run {name}: {error.strerror} ({missing}).") from error
    with process:
        try:
            out, err = process.communicate(stdin.encode(errors="surrogateescape"), timeout=timeout)
        except subprocess.TimeoutExpired as error:
            raise TimedOutError(f"{name} did not finish within {timeout:g} s.") from error
        finally:
            if process.returncode is None:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
    return Finished(process.returncode, out.decode(errors="surrogateescape"), err.decode(errors="replace"))


def is_running(*words: str, program: str = "") -> bool:
    """Whether any process has all these arguments. What a killed run started lives on, in a session of its own."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if (not program or process.name() == program) and set(words) <= set(process.cmdline()):
                return True
    return False


def output(command: Command, action: str, *, stdin: str = "", timeout: float | None = None) -> str:
    """Run to the end and return standard output; any other exit code than 0 is an error that names `action`."""
    try:
        finished = capture(command, stdin=stdin, timeout=timeout)
    except TimedOutError as error:
        raise TimedOutError(f"Could not {action}: {error}") from error
    if not finished.ok:
        raise WerkmeisterError(f"Could not {action}: {finished.complaint}")
    return finished.out
