"""The Python in which modules run on the controller: one after another, for as long as the playbook lasts.

Its *door* is a socket that only Ansible's processes hold, so it ends when they do. For each task, a worker sends
a new socket through the door, and on that the request. `direct.py` is the other side.
"""

from __future__ import annotations

import gc
import importlib
import json
import os
import signal
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from werkmeister.base.environment import Environment
from werkmeister.base.runs import Memory

_MODULES = f"{__package__.rpartition('.')[0]}.modules"
_memory = Memory()
"""What secret commands told the plan, kept for the stack, so that a password manager prompts once."""


def _perform(request: dict[str, Any]) -> dict[str, Any]:
    from ..module_utils import bridge

    env = Environment(request["env"], Path(request["cwd"]))
    if request["module"] == "sandbox_plan":
        _memory.secrets.clear()
    try:
        work = importlib.import_module(f"{_MODULES}.{request['module']}").work
        return bridge.perform(
            work, request["params"], env, check=request["check"], diff=request["diff"], memory=_memory
        )
    finally:
        if request["module"] == "stack":
            _memory.secrets.clear()


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        return _perform(request)
    except Exception:
        import traceback

        return {"failed": True, "msg": f"{request['module']} crashed. {traceback.format_exc()}"}


def _attend(line: socket.socket) -> None:
    is_answered = False

    def interrupt_on_hang_up() -> None:
        """Ansible passes Ctrl-C and time-outs on to its worker, which is no parent of ours."""
        with suppress(OSError):
            line.recv(1)
        if not is_answered:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    line.sendall(b"\n")
    with line.makefile("rb") as stream:
        request = json.loads(stream.readline())
    watcher = threading.Thread(target=interrupt_on_hang_up, daemon=True)
    watcher.start()
    answer = _answer(request)
    is_answered = True
    line.sendall(f"{json.dumps(answer)}\n".encode())
    watcher.join()
    if "workspace" in answer.get("steps", ()) and request["params"].get("state") == "present":
        # The new workspace file will be validated, and Ansible takes about as long to get there as this import.
        importlib.import_module("jsonschema")


def serve(descriptor: int) -> None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        # The plan needs most of the engine. A failure comes again with the request, and is reported then.
        gc.disable()
        with suppress(Exception):
            importlib.import_module(f"{_MODULES}.sandbox_plan")
        gc.freeze()
        gc.enable()
        door = socket.socket(fileno=descriptor)
        while received := socket.recv_fds(door, 1, 1)[1]:
            with socket.socket(fileno=received[0]) as line:
                _attend(line)
    finally:
        # An interrupted module's threads must not work on without its locks.
        os._exit(0)
