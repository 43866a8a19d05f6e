"""Giving a planned stack its caches: their mounts, their variables and the managers that it may lack."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from werkmeister.base.environment import Environment
from werkmeister.base.errors import UnavailableError
from werkmeister.base.home import Home
from werkmeister.drivers.containers import docker
from werkmeister.model import packages
from werkmeister.model.cache import ROLE, Cache, CacheLocation, folder_for
from werkmeister.model.stack import PROGRAMS, Stack, Unit
from werkmeister.parts.sandbox import Sandbox
from werkmeister.planning.caches import catalog, installs
from werkmeister.planning.container_specs import APP, volume_name

# The first folder on the usual PATH, and one that images leave empty.
_STAND_INS = "/usr/local/sbin"
_ROOT = ("root", "0", "0:0", "root:root")


@dataclass(frozen=True)
class Use:
    unit: Unit
    store: CacheLocation


def stand_in(home: Home, manager: str) -> Path:
    """The script that runs a package manager, and fetches it first where it is missing."""
    return home.path / "programs" / "managers" / manager / manager


def managers_of(unit: Unit) -> list[str]:
    return [name for name in packages.PROVIDED if installs.variable(name) in unit.environment]


def _volume(env: Environment, home: Home, key: str) -> str:
    name, older = volume_name(home.prefix, key), volume_name("sandbox", key)
    if home.prefix == "werkmeister":
        with suppress(UnavailableError):
            daemon = docker.connect(env)
            if daemon.get(f"/volumes/{name}") is None and daemon.get(f"/volumes/{older}") is not None:
                return older
    return name


def _store(env: Environment, home: Home, cache: Cache, unit: Unit, own_user: str | None) -> CacheLocation:
    if unit.runtime == "process":
        return folder_for(env, home, cache)
    image, user = unit.container.get("image"), unit.container.get("user")
    if cache.host:
        return replace(folder_for(env, home, cache), image=image, user=user)
    # What one user writes into a cache, another cannot replace. So each named user has a volume of its own.
    key = "-".join([cache.volume or cache.name, *([f"as-{own_user}"] if own_user else [])])
    return CacheLocation(cache, "volume", _volume(env, home, key), image, user)


def uses(env: Environment, home: Home, sandbox: Sandbox, stack: Stack) -> Iterator[Use]:
    caches = catalog.of(sandbox.registry)
    for service in sandbox.selection.everything.values():
        unit = stack.units[service.name]
        for cache in (caches[name] for name in service.caches or ()):
            store = _store(env, home, cache, unit, service.user)
            mounts = unit.container.get("volumes", ())
            # A mount of the service's own at that path wins.
            if all(each["source"] == store.location for each in mounts if each["target"] == cache.path):
                yield Use(unit, store)


def _variables(home: Home, stack: Stack, unit: Unit, store: CacheLocation) -> dict[str, str]:
    cache, is_contained = store.cache, unit.runtime == "container"
    user = next((each.name for each in stack.services if unit.role == "setup" and unit.name in each.needs), unit.name)
    client = f"{stack.slug}.{user}" if is_contained else "host"
    folder, found = cache.path if is_contained else store.location, {}
    for key, value in cache.env.items():
        place = folder
        # A tool splits a list of options at its spaces, whatever the quotes.
        if value.startswith("-") and store.kind == "folder" and " " in place:
            place = str(home.short / Path(place).relative_to(home.path))
        found[key] = cache.placed(value, place).replace("{client}", client)
    if cache.name in managers_of(unit):
        found[f"{installs.variable(cache.name)}_CACHE"] = folder
    # npm and its kind read a name in either case.
    own = {key.upper() for key in (*unit.environment, *unit.secrets)}
    return {key: value for key, value in found.items() if key.upper() not in own}


def _mounted(unit: Unit, **mount: object) -> Unit:
    mounts = unit.container.get("volumes", ())
    if any(each["target"] == mount["target"] for each in mounts):
        return unit
    return replace(unit, container={**unit.container, "volumes": [*mounts, mount]})


def _with_managers(home: Home, unit: Unit) -> Unit:
    scripts = [stand_in(home, name) for name in managers_of(unit)]
    if scripts and unit.runtime == "process":
        folders = ":".join(str(script.parent) for script in scripts)
        return replace(unit, command=f'PATH={shlex.quote(folders)}:"$PATH"\n{unit.command}')
    for script in scripts:
        unit = _mounted(unit, type="bind", source=str(script), target=f"{_STAND_INS}/{script.name}", read_only=True)
    return unit


def _with_programs(unit: Unit) -> Unit:
    """Only a shell can put a folder before the PATH that an image has."""
    if PROGRAMS not in unit.environment:
        return unit
    folder = Path(unit.root if unit.runtime == "process" else APP, unit.environment[PROGRAMS])
    unit = replace(unit, environment={**unit.environment, PROGRAMS: str(folder)})
    if unit.probe == "command":
        unit = replace(unit, probe_target=unit.script(unit.probe_target))
    if unit.command and unit.runtime == "process":
        return replace(unit, command=unit.script(unit.command))
    if unit.command:
        return replace(unit, container={**unit.container, "command": ["sh", "-c", unit.script(unit.command)]})
    return unit


def attach(env: Environment, home: Home, sandbox: Sandbox, stack: Stack) -> Stack:
    units, volumes, folders = dict(stack.units), dict(stack.shared_volumes), list(stack.folders)
    for use in uses(env, home, sandbox, stack):
        unit, store, path = units[use.unit.name], use.store, use.store.cache.path
        unit = replace(unit, environment={**unit.environment, **_variables(home, stack, unit, store)})
        if store.kind == "volume":
            volumes[store.location] = ROLE
            unit = replace(unit, owned_mounts=[*unit.owned_mounts, *([] if store.user in _ROOT else [path])])
        else:
            folders.append(store.location)
        if unit.runtime == "container":
            kind = "volume" if store.kind == "volume" else "bind"
            unit = _mounted(unit, type=kind, source=store.location, target=path)
            folders += [str(Path(unit.root, path.removeprefix(f"{APP}/")))] if path.startswith(f"{APP}/") else []
        units[unit.name] = unit
    units = {name: _with_managers(home, _with_programs(unit)) for name, unit in units.items()}
    return replace(stack, units=units, shared_volumes=volumes, folders=list(dict.fromkeys(folders)))
