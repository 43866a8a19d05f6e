"""Which of the machine's processes belong together."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress

_FRESH_FOR = 1.0


def _offspring() -> dict[int, set[int]]:
    """Each process's children, and the members of the group that it leads."""
    import psutil

    found: dict[int, set[int]] = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            for above in (psutil.Process(pid).ppid(), os.getpgid(pid)):
                found.setdefault(above, set()).add(pid)
    return found


class ProcessTree:
    """Looking at every process is slow, so all the services of a status share one look."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._offspring: dict[int, set[int]] = {}
        self._taken = 0.0

    def family(self, leader: int) -> set[int]:
        """The leader of a process group, its members, and all that they have started."""
        with self._lock:
            if leader not in self._offspring or time.monotonic() - self._taken > _FRESH_FOR:
                self._offspring, self._taken = _offspring(), time.monotonic()
            offspring = self._offspring
        family = {leader}
        while more := {pid for member in family for pid in offspring.get(member, ())} - family:
            family |= more
        return family
