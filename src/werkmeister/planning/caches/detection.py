"""Which caches each of a feature's services gets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from werkmeister.base.errors import InputError, suggest
from werkmeister.base.runs import Run
from werkmeister.model.cache import Cache
from werkmeister.model.intent import Intent
from werkmeister.model.registry import Origin, Registry, Service
from werkmeister.planning.caches import catalog, installs
from werkmeister.planning.selection import Selection
from werkmeister.sources.branch_tree import Tree, upwards
from werkmeister.sources.checkouts import Checkout


def _known(named: Sequence[str], origin: Origin, caches: Mapping[str, Cache]) -> list[str]:
    for name in named:
        if name not in caches:
            raise InputError(f'{origin.where("caches")} names "{name}", which is not a cache. {suggest(name, caches)}')
    return list(named)


def _detected(service: Service, tree: Tree | None, caches: Mapping[str, Cache]) -> list[str]:
    if tree is None or not (service.command or service.install):
        return []
    return [
        cache.name
        for cache in caches.values()
        if any(tree.find(folder, pattern) for folder in upwards(service.path) for pattern in cache.detect)
    ]


def complete(
    run: Run, registry: Registry, selection: Selection, checkouts: Mapping[str, Checkout], intent: Intent
) -> Selection:
    """The selection with its install steps, and with the `caches` of everything in it spelt out."""
    caches = catalog.of(registry)
    trees = {name: Tree(run, checkout) for name, checkout in checkouts.items()}
    selection = installs.add(run, registry, selection, trees, intent)

    def given(service: Service, found: Sequence[str]) -> Service:
        if service.caches is not None:
            found = _known(service.caches, service.origin, caches)
        elif named := registry.sections["archetypes"].get(service.archetype or "", {}).get("caches"):
            found = [*found, *_known(named, registry.origins["archetypes", str(service.archetype)], caches)]
        return replace(service, caches=list(dict.fromkeys(found)))

    def detected(service: Service) -> list[str]:
        tree = trees.get(service.repo or "") if installs.runs_from_source(service, intent) else None
        return _detected(service, tree, caches)

    services = {name: given(service, detected(service)) for name, service in selection.services.items()}
    setups = {}
    for name, setup in selection.setups.items():
        users = [service for service in services.values() if name in selection.needs(service.name)]
        found = [cache for user in users for cache in user.caches or ()]
        is_covered = any(user.repo == setup.repo and upwards(setup.path)[0] in upwards(user.path) for user in users)
        setups[name] = given(setup, found if is_covered else [*found, *detected(setup)])
    return replace(selection, services=services, setups=setups)
