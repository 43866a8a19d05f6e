"""Telling a run's listener the latest line of an install, a setup service, a pull or a build."""

from __future__ import annotations

import re
from collections.abc import Sequence

from werkmeister.base import masking
from werkmeister.base.runs import Run
from werkmeister.model.stack import Stack
from werkmeister.parts.stack import secrets

_LONGEST = 400
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class LatestLine:
    def __init__(self, run: Run, stack: Stack) -> None:
        self._run, self._values = run, secrets.known(run.home, stack)

    def mask(self, text: str) -> str:
        return masking.mask(text, self._values)

    def on_lines(self, lines: Sequence[str]) -> None:
        """A line is masked before it is trimmed or cut, either of which could leave part of a secret."""
        plain = (_TERMINAL_CODES.sub("", line) for line in reversed(lines))
        if latest := next((line for line in plain if line.strip()), None):
            self._run.output(self.mask(latest).strip()[:_LONGEST])
