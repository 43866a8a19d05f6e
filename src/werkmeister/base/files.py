"""Reading and writing files so that a kill at any moment leaves the old content or the new."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from werkmeister.base.errors import WerkmeisterError, attempting

STATE_VERSION = 1


class DamagedStateError(WerkmeisterError):
    """A generated file is there, but is not what was written."""


def digest(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def read_bytes(path: Path) -> bytes | None:
    """A file's content, or None if there is no such file."""
    with attempting(f"read {path}"):
        try:
            return path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None


def read_text(path: Path) -> str | None:
    content = read_bytes(path)
    return None if content is None else content.decode(errors="surrogateescape")


def file_digest(path: Path) -> str | None:
    content = read_bytes(path) if path.is_file() else None
    return None if content is None else hashlib.sha256(content).hexdigest()[:20]


def write_text(path: Path, text: str, mode: int = 0o644) -> None:
    """Replace a file in one step. A symlink stays one, and its target gets the text."""
    target = Path(os.path.realpath(path))
    draft = draft_of(target)
    with attempting(f"write {path}"):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
                os.fchmod(stream.fileno(), mode)
                stream.write(text.encode(errors="surrogateescape"))
                stream.flush()
                os.fsync(stream.fileno())
            os.replace(draft, target)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise


def draft_of(path: Path) -> Path:
    """A new name beside it, for content that is not yet whole."""
    return path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")


def drafts(folder: Path, names: str = "*") -> list[Path]:
    """What runs that were killed while writing these files have left beside them."""
    return list(folder.glob(f".{names}.{'[0-9a-f]' * 8}.tmp"))


def state_text(state: Mapping[str, Any]) -> str:
    return json.dumps({"version": STATE_VERSION, **state}, indent=1, default=str) + "\n"


def read_state(path: Path) -> dict[str, Any] | None:
    """A generated JSON file, or None if there is none."""
    text = read_text(path)
    if text is None:
        return None
    try:
        state = json.loads(text)
    except ValueError:
        state = None
    if not isinstance(state, dict) or not isinstance(state.get("version"), int):
        raise DamagedStateError(f"{path} is damaged. Bring the feature up again, which writes it anew.")
    if state.pop("version") > STATE_VERSION:
        raise WerkmeisterError(f"{path} was written by a newer Werkmeister. Upgrade this one.")
    return state


def read_state_or_empty(path: Path) -> dict[str, Any]:
    """For state that the next run can make again, where damaged is as good as absent."""
    try:
        return read_state(path) or {}
    except DamagedStateError:
        return {}


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, read-only subfolders included. Links are never followed."""
    with attempting(f"delete {path}"):
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            return
        try:
            shutil.rmtree(path)
        except PermissionError:
            for folder, children, _names in os.walk(path):
                for child in (os.path.join(folder, name) for name in children):
                    if not os.path.islink(child):
                        os.chmod(child, stat.S_IRWXU)
            shutil.rmtree(path)


def tail(path: Path, lines: int, *, since: int = 0) -> str:
    """The last lines of a file of any size, after the byte `since` if it is still so long. Empty if there is none."""
    try:
        with path.open("rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(max(since if since <= size else 0, size - max(65536, lines * 1024)))
            found = stream.read().decode(errors="replace").splitlines()
    except FileNotFoundError:
        return ""
    return "\n".join(found[-lines:]) if lines else ""
