"""Where a Dockerfile names other images."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

INSTRUCTION = r"(?im)^\ufeff?[ \t]*(FROM|COPY|RUN|ARG)[ \t]((?:.*\\[ \t\r]*\n)*.*)"

_FROM = r"(?i)[\s\\]*(?:--\S+[\s\\]+)*([^\s\\]+)(?:[\s\\]+AS[\s\\]+(\S+))?"

_FROM_OPTION = r"(?:--|--mount=(?:\S*,)?)from=([^\s,\\]+)"


def references(dockerfile: str) -> Iterator[tuple[int, int]]:
    """The start and end of each name of an image. That of an earlier stage is none."""
    stages = set()
    for instruction in re.finditer(INSTRUCTION, dockerfile):
        is_from, start = instruction[1].upper() == "FROM", instruction.start(2)
        found = [re.match(_FROM, instruction[2])] if is_from else list(re.finditer(_FROM_OPTION, instruction[2]))
        for match in filter(None, found):
            if match[1].lower() not in stages:
                yield start + match.start(1), start + match.end(1)
            if is_from and match[2]:
                stages.add(match[2].lower())


def replaced(dockerfile: str, images: Mapping[str, str]) -> str:
    """The Dockerfile with other images in place of these, which are named as it writes them."""
    for start, end in reversed(list(references(dockerfile))):
        dockerfile = dockerfile[:start] + images.get(dockerfile[start:end], dockerfile[start:end]) + dockerfile[end:]
    return dockerfile
