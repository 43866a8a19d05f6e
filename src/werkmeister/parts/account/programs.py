"""The programs that bootstrap provides without root."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from werkmeister.base import entry_point
from werkmeister.base.environment import Environment
from werkmeister.base.runs import Run
from werkmeister.drivers.containers import docker
from werkmeister.drivers.programs import finder

_PROGRAMS = {"caddy": finder.CADDY, "compose": finder.COMPOSE}


def _plugin(env: Environment) -> Path:
    return docker.config_folder(env) / "cli-plugins" / finder.COMPOSE.executable


def _give_docker_compose(run: Run) -> None:
    """The link leads through the home, which is how it is known to be ours."""
    if finder.is_fit(run.env, ["docker", "compose"], finder.COMPOSE):
        return
    own = run.home.command.with_name(finder.COMPOSE.executable)
    if os.path.lexists(_plugin(run.env)) and not _is_ours(run):
        run.warn(f"docker compose does not work, and {_plugin(run.env)} is in the way. Delete it, and run this again.")
        return
    run.link(own, Path(finder.ensure(run, finder.COMPOSE)[0]))
    run.link(_plugin(run.env), own)


def _is_ours(run: Run) -> bool:
    return _plugin(run.env).is_symlink() and _plugin(run.env).readlink().is_relative_to(run.home.path)


def converge(run: Run, names: Sequence[str], *, plugin: bool | None) -> dict[str, Any]:
    found = {name: finder.ensure(run, _PROGRAMS[name]) for name in names if name in _PROGRAMS}
    if plugin:
        _give_docker_compose(run)
    elif plugin is not None and _is_ours(run):
        run.delete(_plugin(run.env))
        # The choice that is kept may be `docker compose`.
        run.delete(finder.record_of(run, finder.COMPOSE))
    if "werkmeister" in names:
        with run.lock("supervisor"):
            entry_point.converge(run)
        found["werkmeister"] = [str(run.home.command)]
    return {"programs": found}
