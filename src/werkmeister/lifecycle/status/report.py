"""The state of every feature of a home, as it is right now."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from werkmeister.base import settings as home_settings
from werkmeister.base.clock import in_parallel
from werkmeister.base.errors import InputError, WerkmeisterError
from werkmeister.base.runs import Run
from werkmeister.drivers import caddy
from werkmeister.drivers.containers import docker, labels
from werkmeister.drivers.containers.docker import Container
from werkmeister.lifecycle.status import memory, repos
from werkmeister.model.feature import Feature
from werkmeister.model.health import Health, HealthState
from werkmeister.model.stack import Unit
from werkmeister.parts import port_slot
from werkmeister.parts.caches import report as caches
from werkmeister.parts.forwards import report as forwards
from werkmeister.parts.routes import proxy_port, usual_ports
from werkmeister.parts.stack import summary
from werkmeister.parts.stack.live import LiveStack
from werkmeister.records import features, stack_records

VERSION = 1


def _overall(states: set[str]) -> str:
    if len(states) == 1:
        return next(iter(states))
    return "stopped" if not states else "starting" if states == {"healthy", "starting"} else "unhealthy"


def _service(live: LiveStack, unit: Unit) -> dict[str, Any]:
    health = live.health(unit)
    return {**summary.service(unit, health), "memory": memory.of(live, unit, health)}


def _containers(run: Run, chosen: Sequence[Feature]) -> list[Container] | None:
    """One question for all services. If it fails, each asks for itself, and so shows the reason."""
    with suppress(WerkmeisterError):
        if any(stack_records.facts(run.home, feature.slug).uses_docker for feature in chosen):
            return docker.connect(run.env).containers(labels.of(run.home, chosen[0].slug if len(chosen) == 1 else None))
    return None


def _feature(run: Run, feature: Feature, slot: int | None, containers: list[Container] | None) -> dict[str, Any]:
    problem, services = feature.problem, []
    try:
        if stack := stack_records.stack(run.home, feature.slug):
            live = LiveStack(run, stack)
            live.containers.seen = containers
            services = in_parallel(lambda unit: _service(live, unit), stack.services)
            failed = live.facts.failed if live.facts.wanted == "running" else {}
            services += [
                {**summary.service(stack.units[name], Health(HealthState.UNHEALTHY, reason)), "memory": 0}
                for name, reason in failed.items()
                if name in stack.units and stack.units[name].role == "setup"
            ]
        elif stack_records.stack_path(run.home, feature.slug).exists():
            problem = f"{stack_records.stack_path(run.home, feature.slug)} is damaged. Bring the feature up again."
    except WerkmeisterError as error:
        problem = problem or str(error)
    intent = feature.intent
    return {
        "name": feature.name,
        "slug": feature.slug,
        "slot": slot,
        "workspace": str(feature.workspace),
        "state": "broken" if problem else _overall({service["state"] for service in services}),
        "broken": problem is not None,
        "error": problem,
        "has_env": (feature.workspace / ".env").is_file(),
        **{key: getattr(intent, key, None) for key in ("work_type", "issue_id", "task", "description")},
        "memory": None if problem and not services else memory.total(service["memory"] for service in services),
        "repos": repos.of(run.env, run.home, feature),
        "services": services,
    }


def _orphans(run: Run, slugs: set[str]) -> list[str]:
    """Those that had a workspace. A slot that somebody's own playbook holds never did."""
    return sorted(slug for slug in slugs if features.record(run.home, slug))


def gather(run: Run, name: object = None) -> dict[str, Any]:
    settings = home_settings.load(run)
    chosen = (
        features.everyone(run, settings) if name is None else [features.existing(run, settings, name, by_slug=True)]
    )
    slots = {slug: entry.slot for slug, entry in port_slot.current(run, settings).items()}
    containers = _containers(run, chosen)
    found = in_parallel(lambda feature: _feature(run, feature, slots.get(feature.slug), containers), chosen)
    answering = [caddy.live_config(run.home, role) is not None for role in caddy.ROLES]
    return {
        "version": VERSION,
        "home": str(run.home.path),
        "proxy": {
            "port": proxy_port.kept(run.home) or settings.http_port or proxy_port.USUAL,
            "https_port": settings.https_port,
            "default": usual_ports.default_slug(run.home),
            "state": "healthy" if all(answering) else "unhealthy" if any(answering) else "stopped",
        },
        "forwards": forwards.listing(run, None if name is None else chosen[0].slug),
        "caches": caches.listing(run),
        "orphans": [] if name is not None else _orphans(run, slots.keys() - {feature.slug for feature in chosen}),
        "features": sorted(found, key=lambda feature: (feature["slot"] is None, feature["slot"], feature["slug"])),
    }


def search(status: dict[str, Any], query: str) -> Any:
    import jmespath

    try:
        return jmespath.search(query, status)
    except jmespath.exceptions.JMESPathError as error:
        example = "features[].name"
        raise InputError(f'The query is not valid JMESPath, such as "{example}": {error}') from error
