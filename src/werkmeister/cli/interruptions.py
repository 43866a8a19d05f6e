"""Ctrl-C, SIGTERM and a closed terminal, while a run changes things."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_ECHO_SECONDS = 1.0
"""A wrapper such as `uv run` passes on the Ctrl-C that the terminal has already sent us."""


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__()
        self.number = number


@contextmanager
def unwinding() -> Iterator[None]:
    """Raise the first signal as `Interrupted`, so that the run ends its child and undoes a half-made copy.

    Later signals leave that work alone, since a closing terminal sends several. Only a second Ctrl-C cuts it short.
    """
    first: list[tuple[int, float]] = []

    def handle(number: int, _frame: object) -> None:
        if not first:
            first.append((number, time.monotonic()))
            raise Interrupted(number)
        if number == signal.SIGINT and time.monotonic() - first[0][1] > _ECHO_SECONDS:
            raise Interrupted(number)

    # Under nohup, or in a script's background, a signal is ignored on purpose.
    before = {each: signal.signal(each, handle) for each in _SIGNALS if signal.getsignal(each) != signal.SIG_IGN}
    try:
        yield
    finally:
        if first:
            # Whatever went wrong while it unwound, the signal is why the run ended.
            raise Interrupted(first[0][0])
        for number, handler in before.items():
            signal.signal(number, handler)
