"""What every source is: one way in which a repo says how it runs."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from werkmeister.base.document import Document
from werkmeister.model.compose import Reading
from werkmeister.sources.branch_files import BranchFiles


class Found(NamedTuple):
    document: Document
    """The repo's services in the shape of a fragment, so that the registry treats those of all sources alike."""
    reading: Reading = Reading()


class Source(Protocol):
    @property
    def wins_over_registry(self) -> bool:
        """Whether it counts even for a repo whose services the home's own registry declares."""

    def read(self, branch: BranchFiles) -> Found | None:
        """None if the branch does not have this source. A broken one is an InputError. It writes nothing."""
