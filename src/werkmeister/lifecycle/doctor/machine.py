"""Checks of what the machine provides: programs, names and the files that users write."""

from __future__ import annotations

import ipaddress
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress

from werkmeister.base import entry_point, settings_schema
from werkmeister.base.commands import Command, capture
from werkmeister.base.documents import loading
from werkmeister.base.errors import UnavailableError
from werkmeister.base.runs import Run
from werkmeister.base.settings import Settings
from werkmeister.drivers.containers import docker
from werkmeister.drivers.programs import finder
from werkmeister.lifecycle.doctor.findings import Check, Found, Severity, found
from werkmeister.sources import fragments, merging, secrets

_LOOKUP_TIMEOUT = 5


def git(run: Run, _settings: Settings) -> Iterator[Found]:
    # It is run, not looked for: macOS has a git on PATH that only offers to install the real one.
    with suppress(UnavailableError):
        if capture(Command(["git", "--version"], run.env.variables), timeout=30).ok:
            return
    yield found(
        Check.PROGRAMS,
        Severity.ERROR,
        "git is not installed, or does not run.",
        "Run `werkmeister bootstrap`, or install git.",
    )


def _provided(run: Run, program: finder.Program) -> Iterator[Found]:
    if finder.find(run, program) is None:
        message = f"{program.title} {'.'.join(map(str, program.oldest))} or later is not on PATH."
        fix = "The first feature that needs it installs it from conda-forge into the home."
        yield found(Check.PROGRAMS, Severity.NOTE, message, fix)


def programs(run: Run, _settings: Settings) -> Iterator[Found]:
    yield from _provided(run, finder.CADDY)
    if os.path.lexists(run.home.command):
        with suppress(UnavailableError):
            if capture(Command([run.home.command, "--version"], run.env.variables), timeout=120).ok:
                return
        message = f"{run.home.command} does not run, so no service or hook can start."
        yield found(Check.PROGRAMS, Severity.ERROR, message, "Write it again for this installation.", _write_command)


def _write_command(run: Run) -> None:
    with run.lock("supervisor"):
        run.delete(run.home.command)
        entry_point.converge(run)


def containers(run: Run, settings: Settings) -> Iterator[Found]:
    registry = merging.merge(run, settings, fragments.gather(run, settings))
    users = [each.name for each in registry.services.values() if each.can_run and each.runtime != "process"]
    try:
        docker.connect(run.env).ping()
    except UnavailableError as error:
        if users:
            fix = f"These services run in containers: {', '.join(users[:8])}. Start Docker, or run them as processes."
            yield found(Check.DOCKER, Severity.WARNING, str(error), fix)
        else:
            yield found(Check.DOCKER, Severity.NOTE, str(error), "No registered service needs it, so this can wait.")
    else:
        yield from _provided(run, finder.COMPOSE) if users else ()


def _addresses(name: str) -> list[str]:
    """The resolver has no time limit of its own, so it is asked in a thread that can be left behind."""
    addresses: list[str] = []

    def ask() -> None:
        with suppress(OSError):
            addresses.extend(str(row[4][0]) for row in socket.getaddrinfo(name, None))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_LOOKUP_TIMEOUT)
    return sorted(set(addresses))


def names(_run: Run, settings: Settings) -> Iterator[Found]:
    domain = settings.local_domain
    addresses = _addresses(f"service.feature.{domain}")
    if addresses and all(ipaddress.ip_address(address).is_loopback for address in addresses):
        return
    message = f"*.{domain} resolves to {', '.join(addresses)}" if addresses else f"*.{domain} does not resolve"
    if f".{domain}".endswith(".localhost"):
        fix = "Chrome, Firefox and curl resolve it by themselves. Give other programs the address that status shows."
        yield found(
            Check.NAMES,
            Severity.WARNING if addresses else Severity.NOTE,
            f"{message} through the system's resolver.",
            fix,
        )
    else:
        fix = f"Point *.{domain} at 127.0.0.1 in your DNS, or remove ingress.local_domain from {settings.config_file}."
        yield found(Check.NAMES, Severity.ERROR, f"{message}, so no feature's URL reaches this machine.", fix)


def config(run: Run, settings: Settings) -> Iterator[Found]:
    sources = fragments.gather(run, settings)
    for error in sources.broken.values():
        yield found(Check.CONFIG, Severity.ERROR, str(error), "Until then, no feature can use that repo.")
    documents = [loading.load(run, settings.config_file, settings_schema.CONFIG)]
    documents += merging.merge(run, settings, sources).documents
    for warning in (each for document in documents for each in document.warnings):
        yield found(Check.CONFIG, Severity.WARNING, warning, "Correct the key, or delete it.")
    for clash in merging.clashes(list(sources.fragments.values())):
        yield found(Check.CONFIG, Severity.WARNING, clash, "A feature that has both repos is refused.")
    if ignored := [where for document in documents for where in document.ignored]:
        message = "\n".join(["These keys of the earlier tool are accepted and not acted on:", *ignored])
        yield found(Check.CONFIG, Severity.NOTE, message, "Delete them once nobody uses that tool.")
    if not settings.repos_root.is_dir():
        message = f"paths.repos_root is {settings.repos_root}, which does not exist."
        yield found(
            Check.CONFIG, Severity.NOTE, message, f"Set it to the folder of your checkouts in {settings.config_file}."
        )


def secrets_file(run: Run, _settings: Settings) -> Iterator[Found]:
    path = secrets.path(run.home)
    if secrets.is_exposed(run.home):

        def close(run: Run) -> None:
            if run.will(f"make {path} private"):
                path.chmod(0o600)

        yield found(Check.CONFIG, Severity.WARNING, f"{path} is not private to you.", "Give it the mode 600.", close)
