"""A repo's .env files, which are read as leniently as Compose and a Procfile's usual runners read them."""

from __future__ import annotations

import io
from collections import ChainMap
from collections.abc import Mapping


def _pairs(content: bytes | None) -> list[tuple[str, str]]:
    if not content:
        return []
    from dotenv.parser import parse_stream

    bindings = parse_stream(io.StringIO(content.decode("utf-8-sig", "replace")))
    return [(each.key, each.value) for each in bindings if each.key and each.value is not None]


def as_written(content: bytes | None) -> dict[str, str]:
    return dict(_pairs(content))


def expanded(content: bytes | None, variables: Mapping[str, str]) -> dict[str, str]:
    """With each ${NAME} taken from an earlier line, or else from the caller's `variables`."""
    if not content:
        return {}
    from dotenv.variables import parse_variables

    values: dict[str, str] = {}
    known = ChainMap(values, dict(variables))
    for key, text in _pairs(content):
        values[key] = "".join(atom.resolve(known) for atom in parse_variables(text))
    return values
