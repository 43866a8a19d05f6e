"""The model's dataclasses as JSON and back, with the standard library alone.

A field's `Annotated` marks say how it is shown.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, fields, is_dataclass
from enum import Enum
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

Value = TypeVar("Value")

OMITTED_IF_EMPTY = {"omitted_if_empty": True}
"""A field's metadata, for a key that the JSON has only when there is something in it."""


@dataclass(frozen=True)
class Described:
    """A field's description in the schemas of the MCP tools."""

    text: str


class NotForAgents:
    """Marks a field that no MCP tool returns."""


def _is_shown(value: object, field: Field[Any]) -> bool:
    return bool(getattr(value, field.name)) or field.metadata != OMITTED_IF_EMPTY


def dump(value: object) -> Any:
    """Only plain types come out, since Ansible and JMESPath take no subclass of them."""
    if is_dataclass(value):
        return {each.name: dump(getattr(value, each.name)) for each in fields(value) if _is_shown(value, each)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return {key: dump(item) for key, item in value.items()}
    return [dump(item) for item in value] if isinstance(value, list | tuple) else value


def _loaded(kind: Any, data: Any) -> Any:
    if get_origin(kind) is Sequence:
        return [_loaded(get_args(kind)[0], item) for item in data]
    if isinstance(kind, type) and is_dataclass(kind):
        return load(kind, data)
    return kind(data) if isinstance(kind, type) and issubclass(kind, Enum) else data


def load(kind: type[Value], data: Mapping[str, Any]) -> Value:
    """Read what `dump` wrote, perhaps on another host. A key that this release does not know is passed over."""
    return kind(**{name: _loaded(hint, data[name]) for name, hint in get_type_hints(kind).items() if name in data})


def for_agents(kind: type) -> dict[str, tuple[Any, str | None]]:
    """The type and the description of each field that the MCP tools return."""
    found = {}
    for name, hint in get_type_hints(kind, include_extras=True).items():
        bare, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        if NotForAgents not in marks:
            found[name] = bare, next((mark.text for mark in marks if isinstance(mark, Described)), None)
    return found
