"""List the public interface, one line per thing that somebody's program may rely on.

`python -m tools.interface` adds what is new to tests/released/interface.txt, and never takes a line out.
"""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from tools import CHECKOUT, reference
from werkmeister.base.environment import Environment
from werkmeister.base.home import Home
from werkmeister.mcp_server.server import Server

LISTING = CHECKOUT / "tests" / "released" / "interface.txt"


def _keys(prefix: str, entries: dict[str, Any]) -> Iterator[str]:
    """The keys of a JSON Schema, of a module's options or of its results, and the choices of each."""
    for key, rule in entries.items():
        yield f"{prefix}{key}"
        yield from (f"{prefix}{key}={choice}" for choice in rule.get("enum") or rule.get("choices") or ())
        inner = rule.get("properties") or rule.get("options") or rule.get("contains") or {}
        named = rule.get("additionalProperties")
        yield from _keys(f"{prefix}{key}.", {"*": named} if isinstance(named, dict) else inner)


def _lines() -> Iterator[str]:
    for name, command in reference.commands():
        yield f"command {name}"
        flags = (flag for each in command.params for flag in (*each.opts, *each.secondary_opts) if flag[0] == "-")
        yield from (f"command {name} {flag}" for flag in flags)
    yield from (f"playbook {path.stem}" for path in (CHECKOUT / "playbooks").glob("*.yml"))
    for path in (CHECKOUT / "roles").glob("*/meta/argument_specs.yml"):
        yield f"role {path.parts[-3]}"
        options = yaml.safe_load(path.read_text())["argument_specs"]["main"].get("options") or {}
        yield from _keys(f"role {path.parts[-3]} ", options)
    for name, module in reference.modules().items():
        yield from _keys(f"module {name} takes ", module.OPTIONS)
        yield from _keys(f"module {name} returns ", yaml.safe_load(module.RETURN))
    for name, (_title, schema) in reference.FILES.items():
        yield from _keys(f"file {name} ", schema["properties"])
    for tool in asyncio.run(Server(Home(Path("/no/home")), Environment.of_process()).list_tools()):
        yield f"tool {tool.name}"
        yield from _keys(f"tool {tool.name} takes ", tool.input_schema.get("properties", {}))
        yield from _keys(f"tool {tool.name} returns ", (tool.output_schema or {}).get("properties", {}))


def current() -> set[str]:
    return set(_lines())


def listed() -> set[str]:
    return set(LISTING.read_text().splitlines()) if LISTING.exists() else set()


if __name__ == "__main__":
    LISTING.write_text("".join(f"{line}\n" for line in sorted(listed() | current())))
