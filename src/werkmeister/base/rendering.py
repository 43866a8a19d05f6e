"""Rendering the roles' Jinja2 templates."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from werkmeister.base import files

if TYPE_CHECKING:
    from jinja2 import Template

_HEADER = "# Written by Werkmeister, which replaces any edit. Stamp: {}\n"


def to_yaml(value: Any) -> str:
    import yaml

    def text(dumper: Any, string: str) -> Any:
        # Parsers differ on what else a bare 1e3, 0o7 or y may be, so all but plain words are quoted.
        is_plain = len(string) > 1 and re.fullmatch(r"[A-Za-z/][ -~]*", string)
        return dumper.represent_scalar("tag:yaml.org,2002:str", string, None if is_plain else '"')

    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(str, text)
    plain = json.loads(json.dumps(value, default=str))
    return str(yaml.dump(plain, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=10**9)).rstrip("\n")


@lru_cache
def _compiled(template: str) -> Template:
    import jinja2

    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters.update(to_yaml=to_yaml, to_json=json.dumps, quote=lambda value: shlex.quote(str(value)))
    return environment.from_string(template)


def render(template: str, context: Mapping[str, Any]) -> str:
    return _compiled(template).render(context)


def stamped(template: str, context: Mapping[str, Any], current: str | None) -> str:
    """Render under a first line that seals the inputs and the result.

    While the seal on the current text holds, that text is the answer. So a run that changes nothing
    never loads Jinja2, and still notices an edit by hand or a new template.
    """
    inputs = files.digest(template, context)
    header, newline, body = (current or "").partition("\n")
    if header + newline != _HEADER.format(files.digest(inputs, body)):
        body = render(template, context)
    return _HEADER.format(files.digest(inputs, body)) + body
