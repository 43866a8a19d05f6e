"""A cache that all features share."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from werkmeister.base import files
from werkmeister.base.environment import Environment
from werkmeister.base.home import Home


@dataclass(frozen=True)
class Cache:
    """The fields are the keys of the schema."""

    name: str
    path: str
    env: Mapping[str, str] = field(default_factory=dict)
    detect: Sequence[str] = ()
    volume: str | None = None
    host: str | None = None
    max_age: str | None = None
    prune: str | None = None
    image: str | None = None
    whole: Sequence[str] = ()
    keep: Sequence[str] = ()
    links: Sequence[str] = ()

    def placed(self, text: str, place: str) -> str:
        """The text, with `place` wherever it names the cache's folder, by {path} or by the path itself."""
        return re.sub(rf"\{{path\}}|(?<![\w./}}-]){re.escape(self.path)}(?![\w.-])", lambda _match: place, text)


ROLE = "cache"
"""The label of a cache's volume, and of a container that looks into one."""


@dataclass(frozen=True)
class CacheLocation:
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
    def from_state(cls, state: Mapping[str, Any]) -> CacheLocation:
        return cls(**{**state, "cache": Cache(**state["cache"])})


def folder_for(env: Environment, home: Home, cache: Cache) -> CacheLocation:
    if cache.host:
        written = cache.host.replace("${HOME}", "~").replace("$HOME/", "~/")
        return CacheLocation(cache, "host", str(env.absolute(written, home.path)))
    return CacheLocation(cache, "folder", str(home.path / "caches" / (cache.volume or cache.name)))
