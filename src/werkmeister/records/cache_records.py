"""What a home remembers of its caches' locations."""

from __future__ import annotations

import functools
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.errors import UnavailableError
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.drivers.containers import docker
from werkmeister.model.cache import CacheHost, CacheLocation


def host(run: Run) -> CacheHost:
    @functools.cache
    def has_volume(name: str) -> bool:
        try:
            return docker.connect(run.env).has_volume(name)
        except UnavailableError:
            return False

    return CacheHost(run.home, run.env, has_volume)


def record_path(home: Home, location: CacheLocation) -> Path:
    """The record outlives the features that use a location, and the branch that declared its cache."""
    return home.state(f"caches/{location.key}")


def emptied_path(home: Home, name: str) -> Path:
    """A file that changes whenever something is deleted from a cache."""
    return home.state(f"caches/emptied/{name}")


def recorded(home: Home) -> list[CacheLocation]:
    states = map(files.read_state_or_empty, sorted((home.path / "state" / "caches").glob("*.json")))
    return [CacheLocation.from_state(state["store"]) for state in states if state]
