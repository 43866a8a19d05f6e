"""How much memory a feature's services use."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from werkmeister.base.errors import WerkmeisterError
from werkmeister.base.tables import amount
from werkmeister.model.health import Health
from werkmeister.model.stack import Unit
from werkmeister.parts.stack.live import LiveStack

CGROUPS = Path("/sys/fs/cgroup")
# Where Docker's two cgroup drivers put a container, and the file with its use, under cgroup v2 and v1.
_PLACES = (
    ("system.slice/docker-{}.scope", "memory.current"),
    ("docker/{}", "memory.current"),
    ("memory/docker/{}", "memory.usage_in_bytes"),
    ("memory/system.slice/docker-{}.scope", "memory.usage_in_bytes"),
)
_looking = threading.Lock()


def cell(size: int | None) -> str:
    return "?" if size is None else amount(size) if size else "-"


def _without_cache(usage: int, stats: Mapping[str, int]) -> int:
    """As `docker stats` counts it."""
    cache = stats.get("total_inactive_file", stats.get("inactive_file", 0))
    return usage - cache if cache < usage else usage


def _from_cgroup(container: str) -> int | None:
    """Where Docker runs on this kernel. Older engines take up to a second to say the same, even in one shot."""
    for pattern, name in _PLACES:
        folder = CGROUPS / pattern.format(container)
        with suppress(OSError, ValueError):
            stats = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
            return _without_cache(int((folder / name).read_text()), {key: int(text) for key, text in stats.items()})
    return None


def _of_container(live: LiveStack, container: str) -> int | None:
    if (found := _from_cgroup(container)) is not None:
        return found
    answer = live.containers.docker.get(f"/containers/{container}/stats", **{"stream": "false", "one-shot": "true"})
    stats = (answer or {}).get("memory_stats") or {}
    return _without_cache(stats["usage"], stats.get("stats") or {}) if "usage" in stats else None


@lru_cache(maxsize=1)
def _offspring(_second: int) -> dict[int, set[int]]:
    """Each process's children, and the members of the group that it leads. All services share one such look."""
    import psutil

    found: dict[int, set[int]] = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            for above in (psutil.Process(pid).ppid(), os.getpgid(pid)):
                found.setdefault(above, set()).add(pid)
    return found


def _of_process(leader: int) -> int:
    import psutil

    if not leader:  # Supervisor has no process for it just now, and 0 is the parent of all.
        return 0
    with _looking:
        offspring = _offspring(int(time.monotonic()))
        if leader not in offspring:  # It was started since that look.
            _offspring.cache_clear()
            offspring = _offspring(int(time.monotonic()))
    family, found = {leader}, 0
    while more := {pid for member in family for pid in offspring.get(member, ())} - family:
        family |= more
    for pid in family:
        with suppress(psutil.Error):
            found += psutil.Process(pid).memory_info().rss
    return found


def of(live: LiveStack, unit: Unit, health: Health) -> int | None:
    """In bytes, with all that the service has started. None if it could not be found out, which is never 0."""
    if health.state == "unknown":
        return None
    if health.presence.state not in ("running", "paused"):
        return 0
    identity = health.presence.identity
    with suppress(WerkmeisterError):
        return _of_process(int(identity)) if unit.runtime == "process" else _of_container(live, identity)
    return None


def total(sizes: Iterable[int | None]) -> int | None:
    known = list(sizes)
    return None if None in known else sum(filter(None, known))
