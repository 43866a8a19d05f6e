"""Talking to the forwarder. It alone judges a forward, so that no two surfaces can disagree."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from werkmeister.base import unix_http
from werkmeister.base.errors import UnavailableError
from werkmeister.base.home import Home
from werkmeister.drivers.supervisor import programs
from werkmeister.drivers.supervisor.programs import Program

NAME = "_forwarder"
Verdicts = dict[int, dict[str, Any]]


def program(home: Home) -> Program:
    return Program(NAME, [str(home.command), NAME], home.path)


def ask(home: Home, verb: str = "look", ports: Iterable[int] = ()) -> Verdicts | None:
    """Each forward's state, or None if the forwarder is not running.

    "look" gives the latest verdicts, and "probe" new ones. "retry" reads the declarations and has those
    of `ports` that are not healthy try again at once, and "restart" all of `ports`.
    """
    try:
        _status, body = unix_http.request(home.socket("forwarder"), "POST", "/".join(["", verb, *map(str, ports)]))
    except (FileNotFoundError, ConnectionError):
        return None
    except OSError as error:
        raise UnavailableError(f"Could not ask the forwarder: {error}. See {programs.log_file(home, NAME)}.") from error
    return {int(port): verdict for port, verdict in json.loads(body).items()}
