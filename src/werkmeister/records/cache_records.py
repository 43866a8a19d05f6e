"""Where a cache's content is: a volume for containers, and a folder for processes."""

from __future__ import annotations

from pathlib import Path

from werkmeister.base import files
from werkmeister.base.home import Home
from werkmeister.model.cache import CacheLocation


def record_path(home: Home, store: CacheLocation) -> Path:
    """The record outlives the features that use a store, and the branch that declared its cache."""
    return home.state(f"caches/{store.key}")


def emptied_path(home: Home, name: str) -> Path:
    """A file that changes whenever something is deleted from a cache."""
    return home.state(f"caches/emptied/{name}")


def recorded(home: Home) -> list[CacheLocation]:
    states = map(files.read_state_or_empty, sorted((home.path / "state" / "caches").glob("*.json")))
    return [CacheLocation.from_state(state["store"]) for state in states if state]
