"""Running a module on the controller without Ansible's payload, in a Python of its own (`resident.py`).

The first task that needs that Python starts it. Later tasks find its socket in Ansible's local temporary folder,
which only this user can enter and which is new for each run.
"""

from __future__ import annotations

import hashlib
import json
import multiprocessing
import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from ansible import constants

from werkmeister.base.errors import WerkmeisterError, attempting

from . import package


def _start(python: str, address: Path, owner: int) -> None:
    """The socket is bound here, so it takes connections while the Python is still starting."""
    # An environment that was installed into the home has its own copy of the collection.
    paths = [str(package.COLLECTIONS_ROOT)] if python == sys.executable else []
    address.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        # A socket's whole path can have only about 100 bytes.
        with chdir(address.parent):
            listener.bind(address.name)
        listener.listen()
        code = f"import sys; sys.path[:0] = {paths!r}\n"
        code += f"from {__package__}.resident import serve; serve({listener.fileno()}, {owner})"
        subprocess.Popen(
            [python, "-EP", "-c", code],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            cwd="/",
            start_new_session=True,
        )


def _connect(address: Path) -> socket.socket | None:
    """None unless a Python greets us. One whose task was interrupted ends without a greeting."""
    connection = socket.socket(socket.AF_UNIX)
    with suppress(OSError):
        with chdir(address.parent):
            connection.connect(address.name)
        if connection.recv(1):
            return connection
    connection.close()
    return None


def run(python: str, request: Mapping[str, Any], env: Mapping[str, str], *, share: bool) -> dict[str, Any]:
    """A shared Python lasts as long as the playbook's process, and any other as long as this task's."""
    playbook = multiprocessing.parent_process()
    owner = (share and playbook and playbook.pid) or os.getpid()
    name = f"werkmeister-{owner}-{hashlib.sha256(os.fsencode(python)).hexdigest()[:12]}"
    address = Path(constants.DEFAULT_LOCAL_TMP, name)
    if not (connection := _connect(address)):
        with attempting(f"start {python}"):
            _start(python, address, owner)
        if not (connection := _connect(address)):
            raise WerkmeisterError(f"{python} did not start. Install Werkmeister again.")
    whole = {**request, "env": {**os.environ, **env}, "cwd": os.getcwd()}
    with connection, connection.makefile("rb") as stream:
        try:
            connection.sendall(f"{json.dumps(whole, default=str)}\n".encode())
            return dict(json.loads(stream.readline()))
        except (OSError, ValueError) as error:
            raise WerkmeisterError(f"The process that ran {request['module']} was ended. Run it again.") from error
