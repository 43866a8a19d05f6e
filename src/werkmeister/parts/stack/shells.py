"""Commands that run with a feature's or a service's environment."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from werkmeister.base.commands import Command
from werkmeister.base.environment import Environment
from werkmeister.base.home import Home
from werkmeister.model.facts import Wanted
from werkmeister.model.stack import PROGRAMS, Unit
from werkmeister.parts.stack import env_file
from werkmeister.parts.stack.live import LiveStack


def variables(live: LiveStack) -> dict[str, str]:
    return env_file.for_shells(live.run.home, live.stack)


def path_with_own_programs(env: Environment, home: Home) -> str:
    """For an account that has not been bootstrapped."""
    return os.pathsep.join(dict.fromkeys([*env.search_path, str(home.command.parent)]))


def on_host(live: LiveStack, argv: Sequence[str], folder: Path) -> Command:
    """It runs in `folder` if that is part of the feature, and else at the workspace's root."""
    roots = (live.stack.workspace, *(unit.root for unit in live.stack.units.values()))
    is_inside = any(folder.is_relative_to(os.path.realpath(root)) for root in roots)
    env = dict(live.run.env.variables) | variables(live) | {"PATH": path_with_own_programs(live.run.env, live.run.home)}
    return Command(argv, env, folder if is_inside else Path(live.stack.workspace))


def in_service(live: LiveStack, unit: Unit, argv: Sequence[str], *, at_terminal: bool) -> Command:
    """No `argv` opens a shell."""
    runtime = live.runtime(unit)
    argv = argv or [runtime.shell]
    if PROGRAMS in unit.environment:
        argv = ["sh", "-c", unit.script('exec "$@"'), unit.name, *argv]
    return runtime.exec_command(unit, argv, at_terminal=at_terminal)


def warnings(live: LiveStack) -> list[str]:
    """For a command in a stopped feature, which would only show its own long complaint about a refused connection."""
    if live.facts.wanted is Wanted.RUNNING or not live.stack.services:
        return []
    name = live.stack.name
    return [f"{name} is {live.facts.wanted}. If this needs its services, run `werkmeister up {name}` first."]
