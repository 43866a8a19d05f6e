"""Shorthand for the JSON Schemas that describe each file that users write."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Schema = dict[str, Any]


def text(description: str, **more: Any) -> Schema:
    return {"description": description, "type": "string", **more}


def choice(description: str, *values: str, **more: Any) -> Schema:
    return text(description, enum=list(values), **more)


def integer(description: str, **more: Any) -> Schema:
    return {"description": description, "type": "integer", **more}


def port(description: str, **more: Any) -> Schema:
    return integer(description, minimum=1, maximum=65535, **more)


def flag(description: str, **more: Any) -> Schema:
    return {"description": description, "type": "boolean", **more}


def texts(description: str, **item: Any) -> Schema:
    return {"description": description, "type": "array", "items": {"type": "string", **item}}


def mapping(description: str, /, **properties: Schema) -> Schema:
    return {"description": description, "type": "object", "properties": properties}


def named(description: str, value: Schema, name_format: str = "name") -> Schema:
    """A map from names that the user chooses."""
    return {
        "description": description,
        "type": "object",
        "propertyNames": {"format": name_format},
        "additionalProperties": value,
    }


def variables(description: str) -> Schema:
    """Environment variables, as a map or as a list of KEY=value."""
    return {**named(description, {"type": "string"}, "variable"), "x-pairs": True}


VERSION = integer("The version of this file's format.", minimum=1, maximum=1, default=1)
IGNORED: Schema = {"description": "Accepted from the earlier tool, and not acted on.", "deprecated": True}


def with_defaults(data: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    filled = {key: value for key, value in data.items() if value is not None}
    for key, rule in schema["properties"].items():
        if "properties" in rule:
            filled[key] = with_defaults(filled.get(key, {}), rule)
        elif "default" in rule:
            filled.setdefault(key, rule["default"])
    return filled
