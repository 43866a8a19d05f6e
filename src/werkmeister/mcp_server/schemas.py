"""Results whose fields come from the model, so that a field is declared once."""

from __future__ import annotations

from collections.abc import Callable, Collection
from enum import EnumType
from typing import Any, TypeVar

from pydantic import BaseModel, Field, create_model

from werkmeister.model import json_form

Model = TypeVar("Model", bound=BaseModel)


def fields_of(
    source: type, *, only: Collection[str] = (), without: Collection[str] = ()
) -> Callable[[type[Model]], type[Model]]:
    """Give a result the fields of a dataclass that are for agents.

    An enum becomes a plain string, so that a new state breaks no client that has kept the schema.
    """
    fields: dict[str, Any] = {
        name: (str if isinstance(kind, EnumType) else kind, Field(description=description))
        for name, (kind, description) in json_form.for_agents(source).items()
        if name not in without and (name in only or not only)
    }
    return lambda base: create_model(base.__name__, __base__=base, __module__=base.__module__, **fields)
