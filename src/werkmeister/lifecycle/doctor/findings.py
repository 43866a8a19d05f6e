"""What a check reports."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from werkmeister.base.runs import Run

SEVERITIES = ("error", "warning", "note")


@dataclass(frozen=True)
class Finding:
    check: str
    severity: str
    """An "error" is broken now, a "warning" will get in the way, and a "note" is only good to know."""
    message: str
    fix: str
    fixable: bool = False
    """Whether doctor can repair it with no risk to anybody's work or data."""


Repair = Callable[[Run], object]
Found = tuple[Finding, "Repair | None"]


def found(check: str, severity: str, message: str, fix: str, repair: Repair | None = None) -> Found:
    return Finding(check, severity, message, fix, repair is not None), repair
