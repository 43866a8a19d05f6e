"""The images that a Dockerfile builds on, where another service of the same Compose files builds them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from werkmeister.model.compose import Project
from werkmeister.sources.branch_files import Tree
from werkmeister.sources.compose.scanning import interpolated

_INSTRUCTION = r"(?im)^\ufeff?[ \t]*(FROM|COPY|RUN|ARG)[ \t]((?:.*\\[ \t\r]*\n)*.*)"
_FROM = r"(?i)[\s\\]*(?:--\S+[\s\\]+)*([^\s\\]+)(?:[\s\\]+AS[\s\\]+(\S+))?"
_FROM_OPTION = r"(?:--|--mount=(?:\S*,)?)from=([^\s,\\]+)"


def _references(dockerfile: str) -> Iterator[tuple[int, int]]:
    """The start and end of each name of an image. That of an earlier stage is none."""
    stages = set()
    for instruction in re.finditer(_INSTRUCTION, dockerfile):
        is_from, start = instruction[1].upper() == "FROM", instruction.start(2)
        found = [re.match(_FROM, instruction[2])] if is_from else list(re.finditer(_FROM_OPTION, instruction[2]))
        for match in filter(None, found):
            if match[1].lower() not in stages:
                yield start + match.start(1), start + match.end(1)
            if is_from and match[2]:
                stages.add(match[2].lower())


def _arguments(dockerfile: str, given: Mapping[str, str | None]) -> dict[str, str]:
    """Those that a FROM can use, which are declared before the first."""
    found: dict[str, str] = {}
    for keyword, rest in re.findall(_INSTRUCTION, dockerfile):
        if keyword.upper() == "FROM":
            break
        for name, _equals, default in (word.partition("=") for word in rest.split()):
            found[name] = given.get(name) or interpolated(default.strip("\"'"), found)
    return found


def replaced(dockerfile: str, images: Mapping[str, str]) -> str:
    """The Dockerfile with other images in place of these, which are named as it writes them."""
    for start, end in reversed(list(_references(dockerfile))):
        dockerfile = dockerfile[:start] + images.get(dockerfile[start:end], dockerfile[start:end]) + dockerfile[end:]
    return dockerfile


def _dockerfile(tree: Tree, build: Mapping[str, Any]) -> str:
    if "dockerfile_inline" in build:
        return str(build["dockerfile_inline"])
    path = Path(build["context"], build.get("dockerfile", "Dockerfile"))
    return (tree.read(path) or b"").decode(errors="replace") if path.is_absolute() else ""


def of(project: Project, tree: Tree) -> dict[str, dict[str, str]]:
    """For each service that is built, the services that build its bases, by what its Dockerfile calls those."""
    builds = {name: definition["build"] for name, definition in project.services.items() if "build" in definition}
    found: dict[str, dict[str, str]] = {}
    for name, build in builds.items():
        text = _dockerfile(tree, build)
        arguments = _arguments(text, build.get("args") or {})
        for written in (text[start:end] for start, end in _references(text)):
            image = interpolated(written, arguments)
            builders = project.builders_of(image)
            if builders and name not in builders and image not in build.get("additional_contexts", ()):
                found.setdefault(name, {})[written] = builders[0]
    return found
