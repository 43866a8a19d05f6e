"""`werkmeister config`."""

from __future__ import annotations

from typing import Annotated

import typer

from werkmeister.base import settings
from werkmeister.base.errors import InputError
from werkmeister.cli.commands import AsJson
from werkmeister.cli.terminal import terminal
from werkmeister.parts.account import config


def _from_here(folder: str | None) -> str | None:
    """In the config, a relative path would start at the home."""
    return str(terminal.env.absolute(folder)) if folder and not folder.startswith(("~", "$")) else folder


ReposRoot = Annotated[
    str | None, typer.Option(metavar="FOLDER", help="The folder that holds your checkouts.", callback=_from_here)
]
WorkspacesRoot = Annotated[
    str | None, typer.Option(metavar="FOLDER", help="The folder that gets the workspaces.", callback=_from_here)
]


def command(
    repos_root: ReposRoot = None,
    workspaces_root: WorkspacesRoot = None,
    local_domain: Annotated[str | None, typer.Option(metavar="DOMAIN", help="The domain of features' URLs.")] = None,
    http_port: Annotated[str | None, typer.Option(metavar="PORT", help="The proxy's port.")] = None,
    https_port: Annotated[str | None, typer.Option(metavar="PORT", help="A port for HTTPS as well.")] = None,
    subnet_range: Annotated[str | None, typer.Option(metavar="CIDR", help="The range of Docker networks.")] = None,
    base_port: Annotated[str | None, typer.Option(metavar="PORT", help="The first of features' ports.")] = None,
    show: Annotated[bool, typer.Option("--show", help="Only print the settings, and write nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Change settings, and write config.yaml and env.sh. An empty value takes a setting back to its default."""
    run = terminal.reading()
    values = (repos_root, workspaces_root, local_domain, http_port, https_port, subnet_range)
    given = dict(zip(config.SECTIONS, values, strict=True), base_port=base_port)
    if show and any(value is not None for value in given.values()):
        raise InputError("--show writes nothing, so it cannot go with a new value. Leave it out.")
    if show:
        result = config.describe(settings.load(run))
        terminal.warn(*run.warnings)
    else:
        with terminal.working(run, "check the settings") as working:
            result = config.converge(working, given)
    if as_json:
        terminal.json({"version": 1, "config_file": result["config_file"], **result["settings"]})
    else:
        terminal.out(*result["summary"])
