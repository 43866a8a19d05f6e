"""The places in a feature's repos that its stack says are data.

A place's key is its path in the workspace, such as `shop/media`, and so is the same in every feature.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from werkmeister.model import stores
from werkmeister.model.stack import Stack, Unit


class Reason(StrEnum):
    """Why a place counts as data. All but the first are guesses."""

    NAMED = "named"
    STORE = "store"
    SQLITE = "sqlite"


@dataclass(frozen=True)
class Coverage:
    """Where a copy looked for data. It says nothing of any other place, not even that it was empty."""

    keys: Sequence[str] = ()
    repos: Sequence[str] = ()
    """Those that were searched for SQLite files."""

    def includes(self, key: str, reason: Reason) -> bool:
        was_searched = reason is Reason.SQLITE and repo_of(key) in self.repos
        return was_searched or any(holds(outer, key) for outer in self.keys)


def repo_of(key: str) -> str:
    return key.partition("/")[0]


def holds(outer: str, inner: str) -> bool:
    """Whether one path is the other, or a folder above it."""
    return f"{inner}/".startswith(f"{outer.rstrip('/')}/")


def overlap(one: str, other: str) -> bool:
    return holds(one, other) or holds(other, one)


def is_key(text: str) -> bool:
    names = text.casefold().split("/")
    return len(names) > 1 and "\0" not in text and {"", ".", "..", ".git"}.isdisjoint(names)


def roots(stack: Stack) -> dict[str, Path]:
    """The folder of each repo that the stack runs anything from."""
    return {unit.repo: Path(unit.root) for unit in stack.units.values() if unit.repo and unit.root != stack.workspace}


def _binds(stack: Stack, unit: Unit) -> Iterator[tuple[str, str]]:
    """Each folder of the host that a container may write to, with its path inside. A volume can stand for one."""
    for mount in unit.container.get("volumes", ()):
        volume = stack.sections.get("volumes", {}).get(mount.get("source"), {})
        source = mount["source"] if mount["type"] == "bind" else (volume.get("driver_opts") or {}).get("device")
        if source and not mount.get("read_only"):
            yield source, mount["target"]


def _is_store_folder(unit: Unit, target: str) -> bool:
    store = stores.by_image(unit.container.get("image", "")) or stores.by_port(unit.internal_port or 0)
    if not store:
        # An image of the repo's own. A path as short as /data could be anything there.
        return any(holds(path, target) for each in stores.TABLE for path in each.data_paths if path.count("/") > 1)
    paths = filter(None, (*store.data_paths, unit.environment.get(store.data_variable)))
    return any(overlap(path, target) for path in paths)


def store_keys(stack: Stack) -> set[str]:
    """The folders of its repos in which its stores keep their data."""
    binds = ((unit, *bind) for unit in stack.units.values() for bind in _binds(stack, unit))
    folders = {Path(source) for unit, source, target in binds if _is_store_folder(unit, target)}
    repos = roots(stack).items()
    return {f"{repo}/{each.relative_to(root)}" for repo, root in repos for each in folders if root in each.parents}


def planned(stack: Stack) -> dict[str, Reason]:
    """What its services name, and its stores' folders, by key."""
    named = (f"{unit.repo}/{path}" for unit in stack.units.values() for path in unit.data)
    found = dict.fromkeys(store_keys(stack), Reason.STORE) | dict.fromkeys(named, Reason.NAMED)
    return {key: reason for key, reason in sorted(found.items()) if is_key(key)}


def writers(stack: Stack, key: str) -> set[str]:
    """The services that may write to a place: its store, or else all that run from its repo or mount it."""
    repo, _slash, name = key.partition("/")
    path, is_stores = str(roots(stack)[repo] / name), key in store_keys(stack)

    def writes(unit: Unit) -> bool:
        sources = [source for source, _target in _binds(stack, unit)]
        if is_stores:
            return any(holds(path, source) for source in sources)
        return any(overlap(path, source) for source in sources) or (unit.repo == repo and not unit.container)

    return {unit.name for unit in stack.services if writes(unit)}
