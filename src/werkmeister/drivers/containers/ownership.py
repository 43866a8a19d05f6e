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


def reclaim(env: Environment, folder: Path, compose_file: Path) -> bool:
    """Have one of the stack's own images, as root, hand a folder to this user. False if none could."""
    content = loading.read(compose_file)
    services = parsing.parse(content, str(compose_file))[0]["services"] if content else {}
    docker = daemon.connect(env)
    for image in dict.fromkeys(service["image"] for service in services.values()):
        with suppress(WerkmeisterError), docker.to(f"take back {folder}") as sdk:
            rootless = "rootless" in str(docker.get("/info").get("SecurityOptions"))
            mount = {"Type": "bind", "Source": str(folder), "Target": "/reclaimed"}
            container = sdk.create_container(
                image,
                entrypoint=["chown", "-R", "-h", "0:0" if rootless else f"{os.getuid()}:{os.getgid()}", "/reclaimed"],
                user="0",
                host_config={"Mounts": [mount], "NetworkMode": "none"},
            )["Id"]
            try:
                sdk.start(container)
                if sdk.wait(container)["StatusCode"] == 0:
                    return True
            finally:
                sdk.remove_container(container, v=True, force=True)
    return False


def remove(env: Environment, folder: Path, compose_file: Path | None) -> None:
    """Delete a folder, whoever wrote into it."""
    try:
        files.remove(folder)
    except WerkmeisterError:
        if not (compose_file and reclaim(env, folder, compose_file)):
            raise
        files.remove(folder)
