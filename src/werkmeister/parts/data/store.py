"""The home's snapshots. Each is a folder of parts, and exists from the moment that its manifest names them."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from werkmeister.base import files
from werkmeister.base.errors import InputError, WerkmeisterError, attempting, suggest
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.records.data_parts import Part

VERSION = 1
MANIFEST = "snapshot.json"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
_FILE_NAME = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True)
class Snapshot:
    name: str
    feature: str
    """The one that it was saved from, which may be gone by now."""
    created: str
    services: Mapping[str, str | None]
    """Each with its image, unless that is built per feature."""
    parts: Sequence[Part]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def checked_name(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise InputError(f"The snapshot's name was read as {value!r}, not as text. Put it in quotes.")
    if value in (None, ""):
        raise InputError("No snapshot was named. Name one.")
    if not is_name(str(value)):
        raise InputError(
            f'"{value}" cannot be a snapshot\'s name. Start with a letter or a digit, '
            'and use at most 100 of those and . _ -, as in "before-migration".'
        )
    return str(value)


def folder(home: Home, name: str) -> Path:
    return home.path / "snapshots" / checked_name(name)


def names(home: Home) -> list[str]:
    found = (path.parent.name for path in (home.path / "snapshots").glob(f"*/{MANIFEST}"))
    return sorted(filter(is_name, found))


def _part(written: Mapping[str, Any]) -> Part:
    part = Part(**written)
    is_plain = _FILE_NAME.fullmatch(part.key) and _FILE_NAME.fullmatch(part.file)
    if part.kind not in ("volume", "folder") or not is_plain or not isinstance(part.size, int):
        raise ValueError(part)
    return part


def find(home: Home, name: str) -> Snapshot | None:
    path = folder(home, name) / MANIFEST
    text = files.read_text(path)
    if text is None:
        return None
    try:
        written = json.loads(text)
        if written["version"] > VERSION:
            raise WerkmeisterError(f'The snapshot "{name}" was saved by a newer Werkmeister. Upgrade this one.')
        parts = [_part(part) for part in written["parts"]]
        found = Snapshot(name, str(written["feature"]), str(written["created"]), dict(written["services"]), parts)
    except (ValueError, LookupError, TypeError) as error:
        raise WerkmeisterError(f'{path} is damaged. Delete the snapshot "{name}", and save it again.') from error
    for part in found.parts:
        file = path.with_name(part.file)
        if not file.is_file() or file.stat().st_size != part.size:
            raise WerkmeisterError(f'{file} is missing or cut short. Delete the snapshot "{name}", and save it again.')
    return found


def unknown(home: Home, name: str) -> str:
    return f'There is no snapshot "{name}". {suggest(name, names(home))}'


def existing(home: Home, name: object) -> Snapshot:
    if found := find(home, checked_name(name)):
        return found
    raise InputError(unknown(home, str(name)))


def describe(home: Home, name: str) -> dict[str, Any]:
    found, problem = None, None
    try:
        found = find(home, name)
    except WerkmeisterError as error:
        problem = str(error)
    parts = found.parts if found else ()
    return {
        "name": name,
        **{key: getattr(found, key, None) for key in ("feature", "created", "size")},
        **{f"{kind}s": [part.key for part in parts if part.kind == kind] for kind in ("volume", "folder")},
        "path": str(folder(home, name)),
        "error": problem,
    }


def listing(run: Run) -> list[dict[str, Any]]:
    """Every snapshot, the newest first. One that cannot be read has an `error`, and hides no other."""
    found = [describe(run.home, name) for name in names(run.home)]
    return sorted(found, key=lambda each: each["created"] or "", reverse=True)


def publish(run: Run, snapshot: Snapshot, draft: Path) -> None:
    """Move the parts in from `draft`. An earlier snapshot of the name stays whole until the manifest is replaced."""
    target = folder(run.home, snapshot.name)
    manifest = {"version": VERSION, **{key: value for key, value in asdict(snapshot).items() if key != "name"}}
    with run.lock("snapshot", snapshot.name), attempting(f"write {target}"):
        target.parent.mkdir(mode=0o700, exist_ok=True)
        target.mkdir(mode=0o700, exist_ok=True)
        for part in snapshot.parts:
            shutil.move(draft / part.file, target / part.file)
        files.write_text(target / MANIFEST, json.dumps(manifest, indent=1) + "\n", 0o600)
        for path in set(target.glob("*.tar")) - {target / part.file for part in snapshot.parts}:
            path.unlink()


def delete(run: Run, name: str) -> bool:
    """False if there was none."""
    target = folder(run.home, name)
    if not target.exists():
        return False
    if run.will(f"delete the snapshot {name}"):
        with run.lock("snapshot", name):
            if not target.is_symlink():
                files.remove(target / MANIFEST)
            files.remove(target)
    return True
