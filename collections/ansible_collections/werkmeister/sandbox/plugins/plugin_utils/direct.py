"""Running a module on the controller without Ansible's payload, in a Python of its own (`resident.py`)."""

from __future__ import annotations

import json
import multiprocessing
import os
import select
import socket
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from werkmeister.base.errors import WerkmeisterError

from . import layout


class Resident:
    def __init__(self, python: str) -> None:
        self._door, inside = socket.socketpair()
        start = f"import sys; sys.path.insert(0, {str(layout.COLLECTIONS_ROOT)!r})\n"
        start += f"from {__package__}.resident import serve; serve({inside.fileno()})"
        with inside:
            self._process = subprocess.Popen(
                [python, "-EP", "-c", start],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[inside.fileno()],
                cwd="/",
                start_new_session=True,
            )

    def call(self) -> socket.socket | None:
        """A line to it, or None if it has ended."""
        ours, theirs = socket.socketpair()
        # macOS can lose a descriptor that is closed before it arrives, so that waits for the greeting.
        with theirs:
            try:
                socket.send_fds(self._door, [b"\n"], [theirs.fileno()])
            except OSError:
                return None
            is_there = ours in select.select([ours, self._door], [], [])[0]
        return ours if is_there and ours.recv(1) else None


_shared: list[Resident] = []


def start_shared() -> None:
    """One for the whole playbook. Only Ansible's main process can hand it to every worker."""
    if not _shared and multiprocessing.parent_process() is None and layout.has_package():
        _shared.append(Resident(sys.executable))


def run(python: str, request: Mapping[str, Any], env: Mapping[str, str], *, share: bool) -> dict[str, Any]:
    """Unless it may `share` one and that answers, the request gets a Python for itself."""
    line = (_shared[0].call() if share and _shared else None) or Resident(python).call()
    if line is None:
        raise WerkmeisterError(f"{python} did not start. Install Werkmeister again.")
    whole = {**request, "env": {**os.environ, **env}, "cwd": os.getcwd()}
    with line, line.makefile("rb") as stream:
        try:
            line.sendall(f"{json.dumps(whole, default=str)}\n".encode())
            return dict(json.loads(stream.readline()))
        except (OSError, ValueError) as error:
            raise WerkmeisterError(f"The process that ran {request['module']} was ended. Run it again.") from error
