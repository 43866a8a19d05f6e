"""A file that has been read and validated."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Document:
    source: str
    data: dict[str, Any] = field(default_factory=dict)
    """Holds None where the file says null, which lets a later file take a value back."""
    lines: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """The keys that are accepted from the earlier tool and not acted on."""

    def where(self, *path: object) -> str:
        """The start of a message about a key: its file, its line and its dotted name."""
        parts = [str(part) for part in path]
        for length in range(len(parts), 0, -1):
            if line := self.lines.get(".".join(parts[:length])):
                return f"{self.source}, line {line}: {'.'.join(parts)}"
        return f"{self.source}: {'.'.join(parts) or 'the file'}"
