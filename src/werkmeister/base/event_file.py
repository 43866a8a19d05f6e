"""A playbook's progress and results, as lines of JSON appended to a file that its starter follows."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any

from werkmeister.base.environment import Environment

VARIABLE = "WERKMEISTER_EVENTS"


def append(env: Environment, kind: str, **fields: Any) -> None:
    path = env.get(VARIABLE)
    if not path:
        return
    line = json.dumps({"version": 1, "kind": kind, **fields}, default=str) + "\n"
    # No O_CREAT: a worker that outlives its follower must not leave the file behind.
    with suppress(OSError):
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, line.encode())
        finally:
            os.close(descriptor)
