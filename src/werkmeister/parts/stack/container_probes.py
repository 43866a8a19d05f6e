"""Probes that look inside a container."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Sequence
from contextlib import suppress

from werkmeister.base.errors import WerkmeisterError
from werkmeister.drivers.probes import HEALTHY, Verdict, probe
from werkmeister.model.stack import Probe, Unit
from werkmeister.parts.stack.container_project import Project
from werkmeister.parts.stack.runtime import COMMAND_PROBE_TIMEOUT, LOOPBACK, Misbinding, other_ports

_LOOPBACKS = {LOOPBACK, "::1"}
_DOCKER_DNS = "127.0.0.11"
_LISTENING_SOCKET = re.compile(r": ([0-9A-F]+):([0-9A-F]{4}) \S+ 0A ")


def ask_command(project: Project, unit: Unit, argv: Sequence[str], title: str) -> Verdict:
    container, code = project.container(unit), None
    with suppress(WerkmeisterError):
        code = project.docker.exit_code_of(container, argv, COMMAND_PROBE_TIMEOUT) if container else None
    if code is None:
        return Verdict(False, f"its {title} did not finish within {COMMAND_PROBE_TIMEOUT} s")
    return HEALTHY if code == 0 else Verdict(False, f"its {title} exits with {code}")


def ask_healthcheck(project: Project, unit: Unit) -> Verdict:
    """Docker's verdict. Its first can be half a minute away, so until then the check is run from here."""
    if unit.probe_target and unit.port and not (port := probe(unit.probe_target, LOOPBACK, unit.port)).ok:
        return port
    details = project.details(unit)
    if details is None or details.is_healthy or not details.healthcheck:
        return HEALTHY
    return ask_command(project, unit, details.healthcheck, "healthcheck")


def _listeners(project: Project, unit: Unit) -> set[tuple[str, int]]:
    """From the container's own /proc, which is Linux's wherever Docker runs."""
    container, table = project.container(unit), ""
    with suppress(WerkmeisterError):
        table = project.docker.output_of(container, ["cat", "/proc/net/tcp", "/proc/net/tcp6"]) if container else ""
    found = set()
    for address, port in _LISTENING_SOCKET.findall(table):
        words = (bytes.fromhex(address[first : first + 8])[::-1] for first in range(0, len(address), 8))
        found.add((str(ipaddress.ip_address(b"".join(words))), int(port, 16)))
    return {(address, port) for address, port in found if address != _DOCKER_DNS}


def ask_listening(project: Project, unit: Unit, port: int) -> Verdict:
    """Any HTTP answer will do. That it speaks HTTP is a guess, so an open port inside the container does too."""
    verdict = probe(Probe.HTTP, LOOPBACK, port)
    if verdict.status:
        return HEALTHY
    inside = {address for address, own in _listeners(project, unit) if own == unit.internal_port}
    return HEALTHY if inside - _LOOPBACKS else verdict


def misbinding(project: Project, unit: Unit) -> Misbinding | None:
    wanted = unit.internal_port
    listeners = _listeners(project, unit) if wanted else set()
    on_port = sorted(address for address, port in listeners if port == wanted)
    if on_port and _LOOPBACKS.issuperset(on_port):
        problem = f"listens on its container's loopback ({on_port[0]}), which nothing outside reaches. Bind 0.0.0.0."
        return Misbinding(problem, is_final=True)
    if not (others := other_ports(listeners, wanted)):
        return None
    if "PORT" in unit.environment:
        fix = "Have its command use $PORT, or set internal_port."
        return Misbinding(f"ignores PORT: it was given {wanted}, but listens on {others}. {fix}")
    fix = 'Set its internal_port in a fragment, or "type: worker" if nothing should wait for a port.'
    return Misbinding(f"publishes port {wanted}, but listens on {others}. {fix}")
