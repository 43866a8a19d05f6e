"""`werkmeister bootstrap`."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from werkmeister.base import layout
from werkmeister.base.commands import Command, capture, output
from werkmeister.base.document import Document
from werkmeister.base.documents import loading, parsing
from werkmeister.base.documents.validation import as_flag
from werkmeister.base.errors import InputError, RefusedError, suggest
from werkmeister.cli import playbooks
from werkmeister.cli.commands.config import ReposRoot, WorkspacesRoot
from werkmeister.cli.terminal import terminal
from werkmeister.parts.account.dotfiles import SHELLS


def _team(inventory: Path) -> dict[str, Any]:
    """The settings of an inventory's group. Its hosts are of no interest, since this sets up only this machine."""
    data, lines = parsing.parse(loading.read(inventory) or b"", str(inventory))
    for path in (("werkmeister", "vars"), ("all", "children", "werkmeister", "vars")):
        group = data
        for key in path:
            group = group.get(key) if isinstance(group, dict) else None
        if isinstance(group, dict):
            break
    else:
        raise InputError(f"{inventory} has no vars for the group werkmeister. Name a YAML inventory that has them.")
    team = {key: value for key, value in group.items() if re.match(r"werkmeister_(?!home$)", key) and value is not None}
    where = Document(str(inventory), lines=lines).where
    if not isinstance(team.get("werkmeister_team_repos", []), list):
        raise InputError(f"{where(*path, 'werkmeister_team_repos')} must be a list. Put a dash before each repo.")
    for key in team.keys() & {"werkmeister_docker", "werkmeister_install_packages"}:
        if (flag := as_flag(team[key])) is None:
            raise InputError(f"{where(*path, key)} must be true or false.")
        team[key] = flag
    return team


def _sudo(docker: bool, *, check: bool) -> str | None:
    """Say which packages are due, and get the password for them if sudo wants one."""
    script = layout.CONTENT / "roles" / "packages" / "files" / "missing.sh"
    argv = ["/bin/sh", str(script), "docker" if docker else "none", sys.executable]
    lacks = json.loads(output(Command(argv, terminal.env.variables), "find the missing packages").splitlines()[-1])
    if lacks["problem"]:
        raise RefusedError(f"{lacks['problem']}\nTo go on without, add --no-packages.")
    if not lacks["missing"]:
        return None
    terminal.note(f"{'Would install' if check else 'Installing'} {lacks['missing']}")
    if check or not lacks["root"] or capture(Command(["sudo", "-n", "true"], terminal.env.variables)).ok:
        return None
    if not sys.stdin.isatty():
        raise RefusedError(
            "sudo wants a password, and there is no terminal to ask at. Add --no-packages, or first run this as root:"
            f"\n{lacks['command']}"
        )
    return str(typer.prompt("Your password, for sudo", hide_input=True, err=True))


def _preview(results: playbooks.Results) -> list[str]:
    changes = dict.fromkeys(change for result in results.values() for change in result.get("changes", ()))
    return ["A run would:", *(f"  {change}" for change in changes)] if changes else ["A run would change no file."]


def command(
    inventory: Annotated[
        Path | None,
        typer.Option(
            "--inventory", "-i", help="Take repos and settings from your team's inventory.", exists=True, dir_okay=False
        ),
    ] = None,
    clone: Annotated[list[str] | None, typer.Option(metavar="URL", help="A repo to clone. Can be repeated.")] = None,
    repos_root: ReposRoot = None,
    workspaces_root: WorkspacesRoot = None,
    shell: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="zsh, bash or fish. By default, those that you use.")
    ] = None,
    docker: Annotated[bool | None, typer.Option("--docker/--no-docker", help="Install Docker and Compose too.")] = None,
    packages: Annotated[bool | None, typer.Option("--packages/--no-packages", help="Install system packages.")] = None,
    at_login: Annotated[bool | None, typer.Option(help="Bring the features back at each login.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Only show what would change.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take the block out of your dotfiles again.")] = False,
) -> None:
    """Set this account up: packages, settings, shells, your team's repos and the registry."""
    for name in (name for name in shell or () if name not in SHELLS):
        raise InputError(f'--shell is "{name}", which is not one of its choices. {suggest(name, SHELLS)}')
    run, team = terminal.reading(), _team(inventory) if inventory else {}
    urls = [url if ":" in url else str(terminal.env.absolute(url)) for url in clone or ()]
    given = {
        "werkmeister_team_repos": [*(team.get("werkmeister_team_repos") or ()), *urls],
        "werkmeister_repos_root": repos_root,
        "werkmeister_workspaces_root": workspaces_root,
        "werkmeister_shells": shell or None,
        "werkmeister_docker": docker,
        "werkmeister_install_packages": packages,
        "werkmeister_at_login": at_login,
        "werkmeister_undo": undo,
    }
    variables = team | {key: value for key, value in given.items() if value is not None}
    if not undo and variables.get("werkmeister_install_packages", True):
        variables["ansible_become_password"] = _sudo(bool(variables.get("werkmeister_docker")), check=check)
    with terminal.working(run, "check this account", check=check) as working:
        results = playbooks.bootstrap(working, variables)
    if check:
        terminal.out(*_preview(results))
        return
    for module in ("settings", "registry", "autostart", "shell"):
        terminal.out(*results.get(module, {}).get("summary", ()))
