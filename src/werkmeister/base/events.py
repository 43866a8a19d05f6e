"""What a run tells whoever started it, while it works."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum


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
