"""Taking back files that a container wrote as another user."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.documents import loading, parsing
from werkmeister.base.environment import Environment
from werkmeister.base.errors import WerkmeisterError
from werkmeister.drivers.containers import docker as daemon
from werkmeister.drivers.containers.objects import Job, Mount


def reclaim(env: Environment, folder: Path, compose_file: Path) -> bool:
    """Have one of the stack's own images, as root, hand a folder to this user. False if none could."""
    content = loading.read(compose_file)
    services = parsing.parse(content, str(compose_file))[0]["services"] if content else {}
    docker = daemon.connect(env)
    for image in dict.fromkeys(service["image"] for service in services.values()):
        with suppress(WerkmeisterError):
            owner = "0:0" if docker.info().is_rootless else f"{os.getuid()}:{os.getgid()}"
            chown = ["chown", "-R", "-h", owner, "/reclaimed"]
            docker.run(f"take back {folder}", Job(image, chown, Mount(str(folder), "/reclaimed"), user="0"))
            return True
    return False


def remove(env: Environment, folder: Path, compose_file: Path | None) -> None:
    """Delete a folder, whoever wrote into it."""
    try:
        files.remove(folder)
    except WerkmeisterError:
        if not (compose_file and reclaim(env, folder, compose_file)):
            raise
        files.remove(folder)
