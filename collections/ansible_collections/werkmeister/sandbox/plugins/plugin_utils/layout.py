"""Where the collection's files are: inside it once installed, and at the top of a checkout."""

from __future__ import annotations

import importlib.util
from pathlib import Path

COLLECTION = Path(__file__).resolve().parents[2]
COLLECTIONS_ROOT = COLLECTION.parents[2]
CONTENT = COLLECTION if (COLLECTION / "playbooks").is_dir() else COLLECTIONS_ROOT.parent
"""The folder that holds playbooks/, roles/ and examples/."""


def is_content(path: Path) -> bool:
    return path.is_file() and "__pycache__" not in path.parts and path.name != ".DS_Store"


def carried_wheel() -> Path | None:
    """The Galaxy tarball brings the package along, since ansible-galaxy installs no Python packages."""
    return next(COLLECTION.glob("files/*.whl"), None)


def has_package() -> bool:
    """Whether the running Python can run this collection's engine."""
    return carried_wheel() is None and importlib.util.find_spec("werkmeister") is not None
