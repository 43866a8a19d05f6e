"""Reading a file that users write. Parsing and validation are slow, so their result is kept by content."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.documents import parsing
from werkmeister.base.documents.document import Document
from werkmeister.base.documents.schemas import Schema
from werkmeister.base.errors import InputError, WerkmeisterError, attempting
from werkmeister.base.home import Home
from werkmeister.base.release import __version__
from werkmeister.base.runs import Run

_schema_digests: dict[int, tuple[Schema, str]] = {}
_unsaved: dict[Path, tuple[str, Document]] = {}


def find(path: Path) -> Path:
    """The path, or its twin with the other YAML ending if that is the one that exists."""
    twin = path.with_suffix(".yml" if path.suffix == ".yaml" else ".yaml")
    if not twin.exists():
        return path
    if path.exists() and not path.samefile(twin):
        raise InputError(f"Both {path} and {twin.name} exist, so it is unclear which counts. Keep one.")
    return twin


def read(path: Path) -> bytes | None:
    """Up to one byte more than a config file may have; None if there is no file."""
    if not path.exists():
        return None
    if not path.is_file():
        raise InputError(f"{path} is not a regular file. Replace it with one.")
    with attempting(f"read {path}"), path.open("rb") as stream:
        return stream.read(parsing.LARGEST_FILE + 1)


def load(run: Run, path: Path, schema: Schema) -> Document:
    """A validated file, whose warnings go to the run. No file reads as an empty one."""
    document = from_content(run.home, str(path), read(path) or b"", schema)
    run.warn(*document.warnings)
    return document


def from_content(home: Home, source: str, content: bytes, schema: Schema) -> Document:
    if not content:
        return Document(source)
    if id(schema) not in _schema_digests:
        _schema_digests[id(schema)] = (schema, files.digest(schema, __version__))
    key = hashlib.sha256(_schema_digests[id(schema)][1].encode() + content).hexdigest()
    entry = home.path / "parsed" / f"{files.digest(source)}.json"
    if entry in _unsaved and _unsaved[entry][0] == key:
        return _unsaved[entry][1]
    with suppress(OSError, ValueError, TypeError, LookupError):
        kept = json.loads(entry.read_bytes())
        if kept["key"] == key:
            return Document(**kept["document"])
    from werkmeister.base.documents.validation import validate

    document = validate(source, *parsing.parse(content, source), schema)
    _unsaved[entry] = (key, document)
    return document


def keep_parsed(run: Run) -> None:
    """Store what was parsed. Called once a run has gone well, so that bad input leaves nothing behind."""
    if run.check or not run.home.path.is_dir():
        return
    for entry in [entry for entry in _unsaved if entry.parent.parent == run.home.path]:
        key, document = _unsaved.pop(entry)
        if Path(document.source).exists():
            with suppress(WerkmeisterError):
                files.write_text(entry, json.dumps({"key": key, "document": vars(document)}), 0o600)


def forget(home: Home, path: Path) -> None:
    (home.path / "parsed" / f"{files.digest(str(path))}.json").unlink(missing_ok=True)
