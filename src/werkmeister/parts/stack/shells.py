"""Commands that run with a feature's or a service's environment."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from werkmeister.base.commands import Command
from werkmeister.base.environment import Environment
from werkmeister.base.errors import InputError
from werkmeister.base.home import Home
from werkmeister.model.compose import BASES
from werkmeister.model.health import PresenceState
from werkmeister.model.stack import PROGRAMS, RuntimeKind, Unit
from werkmeister.parts.stack.live import LiveStack


def variables(live: LiveStack) -> dict[str, str]:
    """COMPOSE_FILE keeps a plain `docker compose` inside a worktree from finding the repo's own file."""
    own = {"COMPOSE_FILE": str(live.stack.compose_file), "WERKMEISTER_HOME": str(live.run.home.path)}
    return {**live.stack.variables, **own}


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
    """In the service's container if that runs, else in a new one like it. No `argv` opens a shell."""
    argv = argv or [live.run.env.get("SHELL", "sh") if unit.runtime == RuntimeKind.PROCESS else "sh"]
    if PROGRAMS in unit.environment:
        argv = ["sh", "-c", unit.script('exec "$@"'), unit.name, *argv]
    if unit.runtime == RuntimeKind.PROCESS:
        command = live.processes.command(unit, argv)
        return replace(command, env={**live.run.env.variables, **variables(live), **command.env})
    containers, terminal = live.containers, () if at_terminal else ("-T",)
    if containers.presence(unit).state == PresenceState.RUNNING:
        return containers.compose.command("exec", *terminal, unit.name, *argv)
    # Compose would build it on the original's base, or on a stranger's image of that name.
    if BASES in unit.container.get("build", ()) and containers.docker.image(unit.container["image"]) is None:
        raise InputError(f"The image of {unit.name} has not been built. Bring {live.stack.name} up first.")
    return containers.compose.command("run", "--rm", "--no-deps", *terminal, unit.name, *argv)
