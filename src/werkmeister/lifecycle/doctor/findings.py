"""What a check reports."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from werkmeister.base.runs import Run


class Severity(StrEnum):
    """The worst comes first."""

    ERROR = "error"
    """It is broken now."""
    WARNING = "warning"
    """It will get in the way."""
    NOTE = "note"
    """It is only good to know."""


class Check(StrEnum):
    PROGRAMS = "programs"
    CONFIG = "config"
    SHELL = "shell"
    NAMES = "names"
    LEDGER = "ledger"
    DISK = "disk"
    DOCKER = "docker"
    SUPERVISOR = "supervisor"
    PROXY = "proxy"
    FORWARDS = "forwards"


@dataclass(frozen=True)
class Finding:
    check: Check
    severity: Severity
    message: str
    fix: str
    fixable: bool = False
    """Whether doctor can repair it with no risk to anybody's work or data."""


Repair = Callable[[Run], object]
Found = tuple[Finding, "Repair | None"]


def found(check: Check, severity: Severity, message: str, fix: str, repair: Repair | None = None) -> Found:
    return Finding(check, severity, message, fix, repair is not None), repair
