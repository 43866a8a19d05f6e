"""Gathering from the machine what the planner must know."""

from __future__ import annotations

from werkmeister.base.errors import InputError, UnavailableError
from werkmeister.base.runs import Run
from werkmeister.drivers import git
from werkmeister.drivers.containers import docker, engine
from werkmeister.model.stack import Stack
from werkmeister.parts import port_slot
from werkmeister.parts.routes import proxy_port
from werkmeister.parts.stack import networking
from werkmeister.planning import needed_forwards, planner
from werkmeister.planning.caches import cache_mounts
from werkmeister.planning.compose import isolation, networks
from werkmeister.planning.compose.mounts import Worktree
from werkmeister.planning.sandbox import Sandbox
from werkmeister.records import intent_file, slot_ledger, stack_records


def _engine(run: Run, sandbox: Sandbox, *, start: bool) -> engine.Engine:
    services = sandbox.selection.everything.values()
    contained = [service for service in services if planner.runtime_of(service, sandbox.intent) == "container"]
    try:
        return engine.describe(run, docker.connect()) if contained else engine.Engine()
    except UnavailableError as error:
        if not start or all(service.is_tool for service in contained):
            return engine.Engine()
        other_way = ' Or set "runtime" to process.' if all(service.command for service in contained) else ""
        raise UnavailableError(f"{contained[0].name} runs in a container. {error}{other_way}") from error


def slot_of(run: Run, sandbox: Sandbox) -> int:
    if entry := slot_ledger.recorded(run.home).get(sandbox.feature.slug):
        return entry.slot
    if run.check:
        return port_slot.reserve(run.preview(), sandbox.settings, sandbox.feature)
    raise InputError(f"{sandbox.feature.name} holds no slot. Reserve one with the port_slot module first.")


def _subnets(run: Run, sandbox: Sandbox, slot: int) -> dict[str, str] | None:
    """Compose files can repeat a fixed address in any value, so their plan must know the subnets."""
    services = sandbox.selection.everything.values()
    contained = [service for service in services if planner.runtime_of(service, sandbox.intent) == "container"]
    if not (projects := isolation.projects_of(contained)):
        return None
    keys = networks.needed(projects, {each.name: each.compose for each in contained if each.compose})
    if "default" not in keys and any(isolation.wants_default_network(each) for each in contained):
        keys.append("default")
    avoid = networks.fixed_subnets(projects)
    return networking.choose(run.home, sandbox.settings, sandbox.feature.slug, slot, keys, avoid=avoid, must_ask=False)


def plan(run: Run, sandbox: Sandbox, *, start: bool = True) -> Stack:
    slug = sandbox.feature.slug
    if not sandbox.selection.services and not sandbox.checkouts and sandbox.feature.intent:
        path = intent_file.path_in(sandbox.feature.workspace)
        raise InputError(f'There is nothing to run, since {path} names no repo. Add them under "repos" there.')
    if not sandbox.selection.services:
        repos = ", ".join(sandbox.checkouts) or "the registry"
        raise InputError(
            f"There is nothing to run in {repos}. Declare a service in the repo's .werkmeister/services.yaml, "
            "which `werkmeister init` drafts, or give it a compose.yaml or a Procfile."
        )
    if start:
        needed_forwards.refuse_setups(sandbox)
    sources = {
        name: Worktree(checkout.source, checkout.root, git.common_folder(checkout.source) or checkout.source / ".git")
        for name, checkout in sandbox.checkouts.items()
    }
    earlier, slot = stack_records.stack(run.home, slug), slot_of(run, sandbox)
    stack, warnings = planner.plan(
        planner.Inputs(
            home=run.home,
            settings=sandbox.settings,
            feature=sandbox.feature,
            intent=sandbox.intent,
            registry=sandbox.registry,
            selection=sandbox.selection,
            sources=sources,
            slot=slot,
            http_port=proxy_port.choose(run, sandbox.settings),
            engine=_engine(run, sandbox, start=start),
            kept_offsets=earlier.offsets if earlier else {},
            on_ipv6=stack_records.facts(run.home, slug).on_ipv6,
            subnets=_subnets(run, sandbox, slot),
        )
    )
    sandbox.warn(run, warnings)
    return cache_mounts.attach(run.home, sandbox, stack)
