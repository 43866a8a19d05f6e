"""Lines of a dotfile that set our variables by hand."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from werkmeister.base.environment import Environment

KEYS = ("ROOT", "REPOS_ROOT", "WORKSPACES_ROOT", "CONFIG_FILE")
GENERATIONS = ("WERKMEISTER", "SANDBOX")
_EXPORT = re.compile(rf"(\s*)(?:export|typeset -g?x) +((?:{'|'.join(GENERATIONS)})_({'|'.join(KEYS)}))=(.*)")
_PART = r"""'[^']*'|"(?:\\.|[^"\\])*"|(?:\\.|[^\s'"\\;&|<>()])+"""
_WORD = re.compile(rf"((?:{_PART})++);?(?:\s+#.*|\s*)")
_OPENS = re.compile(r"(?:^|[;&|]\s*)(?:if|case|for|while|until)\b|\{\s*$")
_CLOSES = re.compile(r"(?:^|;\s*)(?:fi|esac|done)\b|^\}")


@dataclass(frozen=True)
class Export:
    path: Path
    index: int
    name: str
    key: str
    value: str | None
    """None unless the line always runs, does nothing else, and needs no shell to tell its value."""

    @property
    def where(self) -> str:
        return f"{self.path}, line {self.index + 1}"


def _value(written: str, known: Mapping[str, str]) -> str | None:
    def expand(match: re.Match[str]) -> str:
        return match[1] or known[match[2] or match[3] or ""]

    written = re.sub(r'^("?)\$\{(?:WERKMEISTER|SANDBOX)_\w+:-(.*)\}\1', r"\1\2\1", written)
    if not (word := _WORD.fullmatch(written)):
        return None
    value = ""
    for part in re.findall(_PART, re.sub(r"^~(?=/|$)", "${HOME}", word[1])):
        if part[0] == "'":
            value += part[1:-1]
            continue
        # Shells differ on where else an unquoted tilde means a home.
        if part[0] != '"' and re.search(r"(?:^|:)~", part):
            return None
        escaped, inner = (r'[$`"\\]', part[1:-1]) if part[0] == '"' else (".", part)
        try:
            value += re.sub(rf"\\({escaped})|\$(\w+)|\$\{{(\w+)\}}|[$`]", expand, inner)
        except KeyError:
            return None
    return value or None


def find(env: Environment, path: Path, lines: Sequence[str]) -> Iterator[Export]:
    known, depth, previous = {"HOME": str(env.account)}, 0, ""
    for index, line in enumerate(line.rstrip("\r\n") for line in lines):
        if match := _EXPORT.fullmatch(line):
            always_runs = not (match[1] or depth or previous.endswith(("\\", "&&", "||")))
            value = _value(match[4], known) if always_runs else None
            known |= {match[2]: value} if value else {}
            yield Export(path, index, match[2], match[3], value)
        previous = line.strip()
        if not previous.startswith("#"):
            depth = max(0, depth + len(_OPENS.findall(previous)) - len(_CLOSES.findall(previous)))
