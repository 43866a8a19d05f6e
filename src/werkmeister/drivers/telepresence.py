"""The Telepresence command, from 2.30 on."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass

from werkmeister.base.commands import Command, capture, output
from werkmeister.base.environment import Environment
from werkmeister.base.errors import RefusedError, UnavailableError, WerkmeisterError
from werkmeister.model.forwards import Cluster

_OLDEST = (2, 30)
_NEEDED = "Intercepts need Telepresence {}.{} or later".format(*_OLDEST)
_QUICK, _SLOW = 30, 180


class MissingError(UnavailableError):
    """There is no Telepresence on PATH."""


@dataclass(frozen=True)
class Connection:
    context: str
    namespace: str
    intercepts: Collection[str]


def _command(env: Environment, *arguments: str, cluster: Cluster | None = None) -> Command:
    program = shutil.which("telepresence", path=os.pathsep.join(env.search_path))
    if program is None:
        raise MissingError(f"{_NEEDED}, which is not on PATH. See telepresence.io.")
    own = {"KUBECONFIG": os.pathsep.join(cluster.kubeconfig)} if cluster else {}
    return Command([program, *arguments], {**env.variables, **own})


def check_version(env: Environment) -> None:
    """The client's own version is the first that it prints."""
    said = output(_command(env, "version"), "ask Telepresence for its version", timeout=_QUICK)
    version = re.search(r"v(\d+)\.(\d+)", said)
    if not version or tuple(map(int, version.groups())) < _OLDEST:
        found = version[0] if version else "of no known version"
        raise UnavailableError(f"{_NEEDED}, and this one is {found}. Upgrade it.")


def connection(env: Environment) -> Connection | None:
    """Asked before all else, since other commands would connect to the current context by themselves."""
    said = output(_command(env, "status", "--format", "json"), "ask Telepresence for its status", timeout=_QUICK)
    try:
        status = dict(json.loads(said))
    except (ValueError, TypeError) as error:
        raise WerkmeisterError(f"Could not read Telepresence's status: {said[:200]}") from error
    if "daemon" in status or "connections" in status:
        raise RefusedError(
            "Telepresence runs in Docker, from where it cannot reach a feature's ports. "
            "End it with `telepresence quit --stop-daemons`, and try again."
        )
    daemon = status.get("user_daemon") or {}
    if daemon.get("status") != "Connected":
        return None
    names = [each["name"] for each in daemon.get("intercepts") or ()]
    return Connection(daemon.get("kubernetes_context", ""), daemon.get("namespace", ""), names)


def connect(env: Environment, cluster: Cluster, namespace: str) -> None:
    command = _command(env, "connect", f"--context={cluster.context}", f"--namespace={namespace}", cluster=cluster)
    output(command, f"connect Telepresence to {cluster.context}", timeout=_SLOW)


def intercept(
    env: Environment, name: str, *, workload: str, service: str | None, address: str, port: str, header: str
) -> None:
    arguments = [f"--workload={workload}", f"--address={address}", f"--port={port}", f"--http-header={header}"]
    arguments += ["--mount=false", *([f"--service={service}"] if service else [])]
    output(_command(env, "intercept", name, *arguments), f"intercept {workload}", timeout=_SLOW)


def detach(env: Environment, name: str) -> None:
    finished = capture(_command(env, "detach", name), timeout=_SLOW)
    if not finished.ok and "Found no " not in finished.complaint:
        raise WerkmeisterError(f"Could not end the intercept {name}: {finished.complaint}")
