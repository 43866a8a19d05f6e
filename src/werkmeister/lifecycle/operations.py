"""The changes that a server can be asked for. Each is a value, so that it can be sent to a worker."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from werkmeister.base.runs import Run
from werkmeister.lifecycle import cluster, runner
from werkmeister.lifecycle.doctor import audit
from werkmeister.lifecycle.request import Request, Verb
from werkmeister.parts.caches import pruning
from werkmeister.parts.data import actions as snapshots


class Operation(Protocol):
    def apply(self, run: Run) -> Sequence[str]:
        """Make the change, and return a summary for people."""


@dataclass(frozen=True)
class Converge:
    """Run the table of parts for one feature."""

    request: Request

    def apply(self, run: Run) -> Sequence[str]:
        return runner.converge(run, self.request).summary


@dataclass(frozen=True)
class SaveSnapshot:
    feature: str
    snapshot: str | None = None

    def apply(self, run: Run) -> Sequence[str]:
        return list(snapshots.save(run, self.feature, self.snapshot, force=False)["summary"])


@dataclass(frozen=True)
class RestoreSnapshot:
    feature: str
    snapshot: str

    def apply(self, run: Run) -> Sequence[str]:
        return list(snapshots.restore(run, self.feature, self.snapshot)["summary"])


@dataclass(frozen=True)
class DeleteSnapshot:
    snapshot: str

    def apply(self, run: Run) -> Sequence[str]:
        return list(snapshots.delete(run, self.snapshot)["summary"])


@dataclass(frozen=True)
class PruneCaches:
    cache: str | None = None
    """None means all."""
    reset: bool = False

    def apply(self, run: Run) -> Sequence[str]:
        return list(pruning.converge(run, self.cache or None, reset=self.reset, force=False)["summary"])


@dataclass(frozen=True)
class RestartForwards:
    names: Sequence[str] = ()
    """None named means all that are in use."""

    def apply(self, run: Run) -> Sequence[str]:
        return list(cluster.converge_forwards(run, Request(Verb.RESTART, None), self.names)["summary"])


@dataclass(frozen=True)
class Repair:
    """Have doctor repair what is safe."""

    def apply(self, run: Run) -> Sequence[str]:
        return list(audit.converge(run, fix=True)["summary"])
