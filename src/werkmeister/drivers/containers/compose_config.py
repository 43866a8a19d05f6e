"""`docker compose config`: Compose's own reading of a repo's files."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from werkmeister.base.commands import Command, capture

_TIMEOUT = 120
_LOG_LINE = re.compile(r'^(?:time="[^"]*" level=warning msg="|WARN\[\d+\] )(.*?)"?\s*$', re.MULTILINE)
_UNSET = re.compile(r'The \\?"(\w+)\\?" variable is not set')
_MISSING_ENV_FILE = re.compile(r"env file (.+?) not found")


@dataclass(frozen=True)
class Config:
    document: dict[str, Any]
    unset: Sequence[str]
    """The variables that the files use and nothing sets."""


@dataclass(frozen=True)
class Refusal:
    problem: str
    """In Compose's words, which may quote a secret."""
    unset: Sequence[str]
    missing_env_file: str | None


def options(files: Sequence[str], profiles: Sequence[str]) -> list[str]:
    return [*(f"--file={name}" for name in files), *(f"--profile={name}" for name in profiles)]


def ask(
    program: Sequence[str], options: Sequence[str], variables: Mapping[str, str], root: Path, stage: str
) -> Config | Refusal:
    """The files are copies, laid out below `stage` as they lie below /. The answer names the originals."""
    argv = [*program, "--ansi=never", *options, "config", "--format=json"]
    finished = capture(Command(argv, {**variables, "PWD": str(root)}, root), timeout=_TIMEOUT)
    said = finished.err.replace(stage, "")
    unset = list(dict.fromkeys(_UNSET.findall(said)))
    if not finished.ok:
        missing = _MISSING_ENV_FILE.search(said)
        return Refusal(_LOG_LINE.sub("", said).strip(), unset, missing[1] if missing else None)
    # Compose doubles each $ in what it prints.
    return Config(json.loads(finished.out.replace(stage, "").replace("$$", "$")), unset)
