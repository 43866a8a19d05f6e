"""A cache that all features share."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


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
