"""Where a cache's content is: a volume for containers, and a folder for processes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from werkmeister.base import files
from werkmeister.base.environment import Environment
from werkmeister.base.home import Home
from werkmeister.model.cache import Cache

ROLE = "cache"
"""The label of a cache's volume, and of a container that looks into one."""


@dataclass(frozen=True)
class Store:
    cache: Cache
    kind: str
    """A "volume", a "folder" in the home, or the "host" folder that the cache names."""
    location: str
    image: str | None = None
    """That of a container that has used it, which can look into it with nothing to pull."""
    user: str | None = None

    @property
    def key(self) -> str:
        return f"{self.cache.name}-{files.digest(self.location)[:8]}"

    @property
    def title(self) -> str:
        return f"the {self.cache.name} cache's {'volume' if self.kind == 'volume' else 'folder'} {self.location}"

    def to_state(self) -> dict[str, Any]:
        return {**vars(self), "cache": vars(self.cache)}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Store:
        return cls(**{**state, "cache": Cache(**state["cache"])})


def folder_for(env: Environment, home: Home, cache: Cache) -> Store:
    if cache.host:
        written = cache.host.replace("${HOME}", "~").replace("$HOME/", "~/")
        return Store(cache, "host", str(env.absolute(written, home.path)))
    return Store(cache, "folder", str(home.path / "caches" / (cache.volume or cache.name)))


def record_path(home: Home, store: Store) -> Path:
    """The record outlives the features that use a store, and the branch that declared its cache."""
    return home.state(f"caches/{store.key}")


def emptied_path(home: Home, name: str) -> Path:
    """A file that changes whenever something is deleted from a cache."""
    return home.state(f"caches/emptied/{name}")


def recorded(home: Home) -> list[Store]:
    states = map(files.read_state_or_empty, sorted((home.path / "state" / "caches").glob("*.json")))
    return [Store.from_state(state["store"]) for state in states if state]
