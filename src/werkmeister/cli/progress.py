"""Showing what a run is doing, on standard error. Any of the run's threads may call in."""

from __future__ import annotations

import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from werkmeister.base.events import ongoing

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

SPINNER_DELAY = 0.6
"""Seconds. A run that is over sooner shows no spinner, and so does not pay for importing rich."""


def _duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class Lines:
    """One plain line for each step, as a log wants it."""

    def __init__(self, *, verbose: bool = False) -> None:
        self._verbose = verbose
        self._latest = ""

    def write(self, line: str) -> None:
        # A run goes on, or undoes its work, even when its terminal is gone.
        with suppress(OSError):
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    def step(self, order: str) -> None:
        if order != self._latest:
            self._latest = order
            self.write(ongoing(order))

    def detail(self, text: str) -> None:
        if self._verbose:
            self.write(f"  {text}")

    def output(self, line: str) -> None:
        if self._verbose:
            self.write(f"  | {line}")

    def close(self) -> None:
        """Lines stay where they are."""


@dataclass
class _Step:
    text: str
    began: float = field(default_factory=time.monotonic)
    last_line: str = ""


class Spinner(Lines):
    """The current step, how long it has run, and the last line that it printed. Nothing of it stays on the screen."""

    def __init__(self, first_step: str) -> None:
        super().__init__()
        self._step = _Step(ongoing(first_step))
        self._live: Live | None = None
        self._is_closed = False
        self._lock = threading.RLock()
        self._timer = threading.Timer(SPINNER_DELAY, self._appear)
        self._timer.daemon = True
        self._timer.start()

    def _appear(self) -> None:
        from rich.console import Console, Group
        from rich.live import Live
        from rich.spinner import Spinner as Dots
        from rich.text import Text

        console, dots = Console(stderr=True), Dots("dots", style="green")

        def picture() -> RenderableType:
            step, now = self._step, time.monotonic()
            timing = f" ({_duration(now - step.began)})" if now - step.began >= 1 else ""
            title = Text(step.text)
            title.truncate(max(console.width - len(timing) - 3, 1), overflow="ellipsis")
            dots.update(text=title.append(timing, "dim"))
            printed = " ".join(Text.from_ansi(step.last_line).plain.split())
            return Group(dots, Text(f"  {printed}", "dim", no_wrap=True, overflow="ellipsis")) if printed else dots

        with self._lock, suppress(OSError):
            if not self._is_closed:
                self._live = Live(
                    console=console,
                    get_renderable=picture,
                    refresh_per_second=8,
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                self._live.start(refresh=True)

    def write(self, line: str) -> None:
        with self._lock, suppress(OSError):
            if self._live is None:
                super().write(line)
            else:
                from rich.text import Text

                self._live.console.print(Text.from_ansi(line), soft_wrap=True)

    def step(self, order: str) -> None:
        if ongoing(order) != self._step.text:
            self._step = _Step(ongoing(order))

    def output(self, line: str) -> None:
        self._step.last_line = line

    def close(self) -> None:
        self._timer.cancel()
        with self._lock, suppress(OSError):
            live, self._live, self._is_closed = self._live, None, True
            if live:
                live.stop()
