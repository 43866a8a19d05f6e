"""What kind of Docker this is, which decides how containers reach the host and who owns what they write."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass

from werkmeister.base import files
from werkmeister.base.runs import Run
from werkmeister.drivers.containers.docker import Docker


@dataclass(frozen=True)
class Engine:
    in_vm: bool = sys.platform != "linux"
    """Docker Desktop and its kind, which route host.docker.internal and map file owners by themselves."""
    rootless: bool = False

    @property
    def user(self) -> str | None:
        """Who a container must be for its files to be ours; None if they are anyway."""
        return None if self.in_vm or self.rootless or os.getuid() == 0 else f"{os.getuid()}:{os.getgid()}"


def describe(run: Run, docker: Docker) -> Engine:
    """Asked once per endpoint, since it is Docker's slowest answer."""
    path = run.home.state("docker")
    kept = files.read_state_or_empty(path)
    if kept.get("host") == docker.host:
        return Engine(**kept["engine"])
    info = docker.info()
    engine = Engine(in_vm=sys.platform != "linux" or info.is_desktop, rootless=info.is_rootless)
    if not run.check:
        run.home.create()
        files.write_text(path, files.state_text({"host": docker.host, "engine": vars(engine)}))
    return engine
