"""Jinja2, which is slow to import and to compile with. What it has compiled is kept in the home."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from werkmeister.base import files, rendering
from werkmeister.base.errors import WerkmeisterError


@dataclass
class _Compiled(jinja2.BytecodeCache):
    folder: Path
    unsaved: MutableMapping[Path, str]

    def _path(self, bucket: Bucket) -> Path:
        return self.folder / f"template-{bucket.key}.json"

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(WerkmeisterError, ValueError, LookupError, TypeError, EOFError):
            text = self.unsaved.get(self._path(bucket)) or files.read_text(self._path(bucket)) or ""
            bucket.bytecode_from_string(bytes.fromhex(json.loads(text)["code"]))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self.unsaved[self._path(bucket)] = files.state_text({"code": bucket.bytecode_to_string().hex()})


def render(template: str, context: Mapping[str, Any], folder: Path, unsaved: MutableMapping[Path, str]) -> str:
    """Compiled code is looked for in `folder`. New code only goes into `unsaved`, since check mode writes nothing."""
    name = files.digest(template, jinja2.__version__)
    environment = jinja2.Environment(
        loader=jinja2.DictLoader({name: template}),
        bytecode_cache=_Compiled(folder, unsaved),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        to_yaml=rendering.to_yaml, to_json=json.dumps, quote=lambda value: shlex.quote(str(value))
    )
    return environment.get_template(name).render(context)
