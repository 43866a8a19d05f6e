"""What the two runtimes have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from werkmeister.base import masking
from werkmeister.base.runs import Run
from werkmeister.drivers.probes import Verdict
from werkmeister.drivers.supervisor import programs
from werkmeister.model.facts import Facts
from werkmeister.model.health import Presence
from werkmeister.model.stack import Stack, Unit
from werkmeister.parts.stack import log_masking
from werkmeister.sources import secrets

COMMAND_PROBE_TIMEOUT = 10


def worktree_birth(unit: Unit) -> int:
    """Tells a worktree from one made anew in its place, which lacks what was installed and what had it open."""
    marker = Path(unit.root, ".git")
    return marker.stat().st_mtime_ns if unit.type != "datastore" and marker.is_file() else 0


class Runtime(ABC):
    def __init__(self, run: Run, stack: Stack, facts: Facts) -> None:
        self.run, self.home, self.stack, self.facts = run, run.home, stack, facts

    @property
    def all_secrets(self) -> dict[str, str]:
        """Read each time, since one may be replaced while a log is followed."""
        has_any = any(unit.secrets for unit in self.stack.units.values())
        return (
            secrets.known(self.home, self.stack.slug) | log_masking.handed_over(self.home, self.stack)
            if has_any
            else {}
        )

    def secrets_of(self, unit: Unit) -> Mapping[str, str]:
        return secrets.of(self.run, self.stack.slug, unit.name, unit.secrets) if unit.secrets else {}

    def masked(self, text: str) -> str:
        return masking.mask(text, self.all_secrets)

    def log_secrets(self, unit: Unit) -> dict[str, str]:
        """The values that the unit's log may hold."""
        return self.all_secrets

    def log_file(self, unit: Unit) -> Path:
        """A container that is a service has none, since Docker keeps its log."""
        return programs.log_file(self.home, self.stack.program_name(unit.name))

    def last_lines(self, unit: Unit, count: int) -> str:
        return masking.mask(self.log(unit, count), self.log_secrets(unit))

    @abstractmethod
    def prepare(self, *, start: bool) -> None:
        """Write the runtime's files, and retire what the stack no longer has."""

    @abstractmethod
    def presence(self, unit: Unit) -> Presence: ...

    @abstractmethod
    def age(self, unit: Unit) -> float:
        """Seconds since it was started."""

    @abstractmethod
    def digest(self, unit: Unit) -> str:
        """What `presence` reports for a unit that runs as planned."""

    @abstractmethod
    def halt(self, unit: Unit) -> None: ...

    @abstractmethod
    def start(self, units: Sequence[Unit]) -> None: ...

    @abstractmethod
    def run_to_end(self, unit: Unit) -> int: ...

    @abstractmethod
    def ask_command(self, unit: Unit) -> Verdict: ...

    @abstractmethod
    def listeners(self, unit: Unit) -> set[tuple[str, int]]:
        """The addresses and ports on which it listens, as far as they can be found out."""

    @abstractmethod
    def log(self, unit: Unit, count: int) -> str: ...
