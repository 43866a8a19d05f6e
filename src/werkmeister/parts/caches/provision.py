"""Making the caches that a feature uses, before its services start."""

from __future__ import annotations

import os
import time
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.errors import InputError, attempting
from werkmeister.base.runs import Run
from werkmeister.model.cache import CacheLocation
from werkmeister.model.stack import Stack
from werkmeister.parts.sandbox import Sandbox
from werkmeister.parts.stack.live import LiveStack
from werkmeister.planning.caches import cache_mounts
from werkmeister.records import cache_records, features

_STAND_IN = "roles/caches/templates/manager.sh"


def _record(run: Run, store: CacheLocation, slug: str) -> None:
    """Each feature's word is kept apart, or two branches that declare a cache differently would never settle."""
    path = cache_records.record_path(run.home, store)
    kept, declared = files.read_state_or_empty(path), files.digest(store.to_state())
    if kept.get("features", {}).get(slug) != declared:
        alive = features.traces(run.home)
        others = {name: digest for name, digest in kept.get("features", {}).items() if name in alive}
        since = kept.get("since") or int(time.time())
        run.write_state(path, {"store": store.to_state(), "since": since, "features": {**others, slug: declared}})


def link_settings(run: Run, store: CacheLocation) -> None:
    """Some tools keep their cache beside their settings, which a process must not lose when the cache is moved."""
    for link in store.cache.links if store.kind == "folder" else ():
        source, _colon, folder = link.partition(":")
        target = run.env.absolute(source, run.home.path)
        if target.exists():
            run.link(Path(store.location, folder, target.name), target)


def _folder(run: Run, store: CacheLocation) -> None:
    if os.path.lexists(store.location) and not os.path.isdir(store.location):
        raise InputError(
            f"{store.location} should hold the {store.cache.name} cache, but is not a folder. Move it away."
        )
    if not os.path.isdir(store.location) and run.will(f"create {store.location}", path=Path(store.location)):
        with attempting(f"create {store.location}"):
            os.makedirs(store.location, exist_ok=True)
    link_settings(run, store)


def apply(run: Run, sandbox: Sandbox, stack: Stack, *, start: bool) -> list[CacheLocation]:
    uses = cache_mounts.uses(cache_records.host(run), sandbox, stack)
    used = list({use.location.key: use.location for use in uses}.values())
    needed = dict.fromkeys(name for unit in stack.units.values() for name in cache_mounts.managers_of(unit))
    if not (used or needed):
        return []
    with run.lock("feature", stack.slug):
        for manager in needed:
            run.write(cache_mounts.stand_in(run.home, manager), run.asset(_STAND_IN), mode=0o755)
        for store in used:
            with run.lock("cache", store.key):
                _record(run, store, stack.slug)
                if store.kind != "volume":
                    _folder(run, store)
        if start and any(store.kind == "volume" for store in used):
            for runtime in LiveStack(run, stack).runtimes:
                runtime.provide_shared_volumes()
    return used
