"""What the home remembers of a feature's stack."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.errors import WerkmeisterError
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.model.stack import Stack


@dataclass
class Facts:
    """What was chosen or found out while applying a stack, and must hold next time."""

    wanted: str = "stopped"
    """Whether the feature was last asked to be "running", "paused" or "stopped"."""
    uses_docker: bool = False
    salt: str = ""
    """Keeps a container's digest, which anyone may read, from confirming a guess at a secret."""
    subnets: dict[str, str] = field(default_factory=dict)
    image_volumes: dict[str, list[str]] = field(default_factory=dict)
    volumes: list[str] = field(default_factory=list)
    """Those that the last start left, so that a wiped one is noticed."""
    owned: list[str] = field(default_factory=list)
    setups: dict[str, str] = field(default_factory=dict)
    """The inputs with which each setup service last finished."""
    failed: dict[str, str] = field(default_factory=dict)
    """What went wrong with each service or setup service whose last start failed."""
    unproven: list[str] = field(default_factory=list)
    """Services that were started and have not passed all of the checks of `up` since."""
    finished: list[str] = field(default_factory=list)
    """Services that were seen to exit with code 0 by themselves."""
    on_ipv6: list[str] = field(default_factory=list)
    """Services that listen on ::1 alone."""


def stack_path(home: Home, slug: str) -> Path:
    return home.feature(slug) / "stack.json"


def facts_path(home: Home, slug: str) -> Path:
    return home.feature(slug) / "facts.json"


def data_folder(home: Home, slug: str) -> Path:
    return home.feature(slug) / "data"


def stack(home: Home, slug: str) -> Stack | None:
    """The stack as it was last applied."""
    state = files.read_state_or_empty(stack_path(home, slug))
    return Stack.from_state(state["stack"]) if state else None


def applied(home: Home, slug: str, name: str) -> Stack:
    if found := stack(home, slug):
        return found
    raise WerkmeisterError(f"{name} has no record of its services. Bring it up first.")


def facts(home: Home, slug: str) -> Facts:
    return Facts(**files.read_state_or_empty(facts_path(home, slug)))


def is_private(stack: Stack, path: Path) -> bool:
    """Whether a generated file is for its owner alone. Once it is it stays so, or a diff would show what it held."""
    return stack.private or (path.is_file() and not path.stat().st_mode & 0o077)


def save(run: Run, slug: str, known: Facts) -> None:
    run.write_state(facts_path(run.home, slug), vars(known))
