"""Short locks on shared state. The kernel frees them when their holder dies, so none goes stale."""

from __future__ import annotations

import fcntl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal, get_args

from werkmeister.base.errors import WerkmeisterError, attempting
from werkmeister.base.home import Home

Kind = Literal[
    "feature", "snapshot", "registry", "ledger", "repo", "cache", "forwards", "proxy", "supervisor", "programs"
]
"""In the order in which they must be taken."""

_PATIENCE = 3600
_local = threading.local()


@contextmanager
def held(
    home: Home, kind: Kind, key: str = "", *, on_wait: Callable[[str], None] = lambda _step: None
) -> Iterator[None]:
    """Hold a lock. A thread may take one that it has again."""
    from filelock import FileLock, Timeout

    mine: list[tuple[Kind, str]] = _local.__dict__.setdefault("held", [])
    if (kind, key) in mine:
        yield
        return
    order = get_args(Kind)
    if mine and order.index(kind) < order.index(mine[-1][0]):
        raise RuntimeError(f"the {kind} lock must be taken before the {mine[-1][0]} lock")
    name = f"{kind}-{key}" if key else kind
    lock = FileLock(home.path / "locks" / name)
    home.create()
    with attempting(f"lock {lock.lock_file}"):
        (home.path / "locks").mkdir(exist_ok=True)
        for timeout in (1, _PATIENCE):
            try:
                lock.acquire(timeout=timeout, poll_interval=0.02)
                break
            except Timeout:
                on_wait(f"wait for another run, which holds the {kind} lock")
        else:
            raise WerkmeisterError(f"Another run has held {lock.lock_file} for an hour. End that run, and try again.")
    mine.append((kind, key))
    try:
        yield
    finally:
        mine.pop()
        lock.release()


def is_held(home: Home, kind: Kind, key: str) -> bool:
    """Whether any run has the lock right now. It writes nothing."""
    try:
        with (home.path / "locks" / f"{kind}-{key}").open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
