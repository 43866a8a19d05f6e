"""Command lines for Docker Compose."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from werkmeister.base.commands import Command
from werkmeister.drivers.containers.docker import Docker


@dataclass(frozen=True)
class Compose:
    program: Sequence[str]
    docker: Docker
    project: str
    file: Path

    def command(self, *arguments: str) -> Command:
        """The file is complete in itself, so neither the caller's COMPOSE_* nor a .env may change its meaning."""
        given = self.docker.env.variables.items()
        env = {key: value for key, value in given if not key.startswith(("COMPOSE_", "DOCKER_CONTEXT"))}
        options = ["--ansi=never", f"--project-name={self.project}", f"--file={self.file}", f"--env-file={os.devnull}"]
        return Command([*self.program, *options, *arguments], env | {"DOCKER_HOST": self.docker.host}, self.file.parent)


def env_file_text(values: dict[str, str]) -> str:
    """Variables in the one quoting of Compose's env files that can carry any text."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "$": "\\$", "\n": "\\n", "\r": "\\r"})
    return "".join(f'{key}="{value.translate(escapes)}"\n' for key, value in values.items())
