"""What is asked of one feature."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Verb(StrEnum):
    """Each is a playbook and a command of that name."""

    UP = "up"
    RESUME = "resume"
    RESTART = "restart"
    PAUSE = "pause"
    DOWN = "down"
    REMOVE = "remove"


_STATES = {
    "present": Verb.UP,
    "restarted": Verb.RESTART,
    "paused": Verb.PAUSE,
    "stopped": Verb.DOWN,
    "absent": Verb.REMOVE,
}


@dataclass(frozen=True)
class Request:
    verb: Verb
    feature: object
    """Its name, as it was given. Planning checks it."""
    choices: Mapping[str, Any] | None = None
    """Values such as `repos`, to lay over what the feature remembers. With None, the feature must exist."""
    start: bool = True
    data_from: object = None
    services: Sequence[str] = ()
    """Those to restart. None named means all."""
    remove_volumes: bool = False
    force: bool = False

    @classmethod
    def from_options(cls, options: Mapping[str, Any], *, with_choices: bool = False) -> Request:
        """From a module's options. In a module that takes the feature's choices, `services` is one of those."""
        verb = _STATES[options["state"]]
        keys = {"start", "data_from", "remove_volumes", "force", *(() if with_choices else ["services"])}
        choices = options if with_choices and verb is Verb.UP else None
        return cls(verb, options["feature"], choices, **{key: options[key] for key in keys & options.keys()})
