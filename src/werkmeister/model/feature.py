"""A feature: its names, its workspace and what it was asked to be."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from werkmeister.model.intent import Intent


@dataclass(frozen=True)
class Feature:
    name: str
    slug: str
    workspace: Path
    intent: Intent | None = None
    """None for a feature that has never been brought up."""
    problem: str | None = None
    """Why its workspace file cannot be read."""
