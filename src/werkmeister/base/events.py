"""What a run tells whoever started it, while it works."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum

_DOUBLING = ("begin", "commit", "cut", "drop", "forget", "get", "let", "plan", "put", "run", "set", "skip", "stop")


class Kind(StrEnum):
    STEP = "progress"
    """What the run now does or waits for, as an order: "start api"."""
    DETAIL = "detail"
    """What is only worth showing on request, such as each file that is written."""
    OUTPUT = "output"
    """The latest line that an install or a build has printed."""
    WARNING = "warning"


Listener = Callable[[Kind, str], None]
"""It may be called from any of the run's threads."""


def ignore(_kind: Kind, _text: str) -> None:
    """The listener of a run that nobody follows."""


def ongoing(order: str) -> str:
    """Steps are worded as orders, for `--check`. This turns "start api" into "Starting api"."""
    verb, space, rest = order.partition(" ")
    if verb in _DOUBLING:
        verb += verb[-1]
    elif not verb.endswith("ee"):
        verb = verb.removesuffix("e")
    return f"{verb.capitalize()}ing{space}{rest}"
