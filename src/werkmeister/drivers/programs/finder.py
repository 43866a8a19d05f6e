"""The programs that Werkmeister drives: from PATH when they are new enough, else from conda-forge."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.commands import Command, capture
from werkmeister.base.environment import Environment
from werkmeister.base.errors import UnavailableError
from werkmeister.base.runs import Run
from werkmeister.drivers.programs import conda


@dataclass(frozen=True)
class Program:
    title: str
    executable: str
    version_arguments: tuple[str, ...]
    oldest: tuple[int, ...]
    package: str
    """Its name on conda-forge."""


CADDY = Program("Caddy", "caddy", ("version",), (2, 7), "caddy")
COMPOSE = Program("Docker Compose", "docker-compose", ("version", "--short"), (2, 0), "docker-compose")


def _installed(run: Run, program: Program) -> Path:
    return run.home.path / "programs" / program.package


def _candidates(run: Run, program: Program) -> Iterator[list[str]]:
    for folder in run.env.search_path:
        if os.path.isabs(folder):
            if program is COMPOSE:
                yield [os.path.join(folder, "docker"), "compose"]
            yield [os.path.join(folder, program.executable)]
    if conda.is_complete(_installed(run, program)):
        yield [str(_installed(run, program) / "bin" / program.executable)]


def is_fit(env: Environment, argv: list[str], program: Program) -> bool:
    try:
        answer = capture(Command([*argv, *program.version_arguments], env.variables), timeout=20)
    except UnavailableError:
        return False
    version = re.search(r"(\d+)\.(\d+)", answer.out)
    # Builds from source, conda-forge's Compose among them, give no number. Old releases always do.
    return answer.ok and (version is None or tuple(map(int, version.groups())) >= program.oldest)


def _identity(argv: list[str]) -> list[int] | None:
    if not os.path.isfile(argv[0]) or not os.access(argv[0], os.X_OK):
        return None
    status = os.stat(argv[0])
    return [status.st_size, status.st_mtime_ns]


def record_of(run: Run, program: Program) -> Path:
    return run.home.state(f"program-{program.executable}")


def find(run: Run, program: Program) -> list[str] | None:
    """How to run the program, or None. The choice is kept, so that it does not move with the caller's PATH."""
    kept = files.read_state_or_empty(record_of(run, program))
    if kept and _identity(kept["argv"]) == kept["identity"]:
        return list(kept["argv"])
    return next(
        (argv for argv in _candidates(run, program) if _identity(argv) and is_fit(run.env, argv, program)), None
    )


def ensure(run: Run, program: Program) -> list[str]:
    """How to run the program, which is installed into the home if need be."""
    argv = find(run, program)
    if argv is None:
        prefix = _installed(run, program)
        argv = [str(prefix / "bin" / program.executable)]
        with run.lock("programs"):
            if not conda.is_complete(prefix) and run.will(f"install {program.title} from conda-forge"):
                oldest = ".".join(map(str, program.oldest))
                conda.install(run.env, prefix, [f"{program.package}>={oldest}"], f"{program.title} {oldest} or later")
    if not run.check:
        # Only bootstrap may write outside the home and make it docker's plugin, so it also gets its own name.
        if program is COMPOSE and Path(argv[0]).is_relative_to(run.home.path / "programs"):
            with run.lock("programs"):
                run.link(run.home.command.with_name(program.executable), Path(argv[0]))
        record = files.state_text({"argv": argv, "identity": _identity(argv)})
        if files.read_text(record_of(run, program)) != record:
            run.home.create()
            files.write_text(record_of(run, program), record, 0o600)
    return argv
