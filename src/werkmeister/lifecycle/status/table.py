"""A status as lines of text. A controller imports this too, so it needs only the model."""

from __future__ import annotations

from werkmeister.base.tables import amount, columns
from werkmeister.model.health import HealthState
from werkmeister.model.status import FeatureState, RepoStatus, ServiceStatus, Status
from werkmeister.parts.caches import table as caches
from werkmeister.parts.forwards import table as forwards

HEADINGS = ("FEATURE", "SLOT", "SERVICE", "STATE", "MEMORY", "URL", "ADDRESS")


def memory_cell(size: int | None) -> str:
    return "?" if size is None else amount(size) if size else "-"


def _repo_cells(repo: RepoStatus) -> tuple[str, str, str, str]:
    if repo.error:
        return repo.name, "?", "?", "?"
    branch = repo.branch or f"detached at {repo.commit!s:.8}"
    ahead = "?" if repo.ahead is None else str(repo.ahead)
    return repo.name, branch, ahead, f"{repo.changes} uncommitted" if repo.dirty else "none"


def _state_cell(service: ServiceStatus) -> str:
    return f"{service.state}, stale" if service.stale else service.state


def exits(service: ServiceStatus) -> str | None:
    if not service.restarts:
        return None
    code = "" if service.last_exit is None else f", last exit code {service.last_exit}"
    return f"{service.restarts} restart{'s' * (service.restarts != 1)}{code}"


def _service_remarks(service: ServiceStatus) -> list[str]:
    return list(filter(None, (service.reason, exits(service), service.stale and f"stale: {service.stale}")))


def rows(status: Status) -> list[tuple[str, ...]]:
    found: list[tuple[str, ...]] = []
    for feature in status.features:
        lead = (feature.name, str(feature.slot or "-"))
        if feature.broken or not feature.services:
            found.append((*lead, "-", feature.state, "", "", ""))
            lead = ("", "")
        for service in feature.services:
            facts = (service.name, _state_cell(service), memory_cell(service.memory))
            found.append((*lead, *facts, service.url or "", service.address or ""))
            lead = ("", "")
    return found


def overview(status: Status) -> list[tuple[str, ...]]:
    found: list[tuple[str, ...]] = [("FEATURE", "MEMORY", "REPO", "BRANCH", "AHEAD", "CHANGES")]
    for feature in status.features:
        lead = (feature.name, memory_cell(feature.memory))
        for cells in [_repo_cells(repo) for repo in feature.repos] or [("-", "", "", "")]:
            found.append((*lead, *cells))
            lead = ("", "")
    return found


def remarks(status: Status) -> list[str]:
    found = []
    for feature in status.features:
        found += [f"{feature.name}: {feature.error}"] if feature.error else []
        found += [f"{feature.name}: {feature.unfinished}"] if feature.unfinished else []
        found += [f"{feature.name}, {repo.name}: {repo.error}" for repo in feature.repos if repo.error]
        for service in feature.services:
            found += [f"{feature.name}, {service.name}: {remark}" for remark in _service_remarks(service)]
    for slug in status.orphans:
        found.append(f"{slug} has lost its workspace, and may still run. Bring it up again, or clean up.")
    if default := status.proxy.default:
        found.append(f"{default} is the default on the shared hosts.")
    running = (FeatureState.HEALTHY, FeatureState.UNHEALTHY)
    if status.proxy.state != HealthState.HEALTHY and any(each.state in running for each in status.features):
        found.append(f"The proxy is {status.proxy.state}, so no URL works. Bring any feature up to start it.")
    return found


def lines(status: Status) -> list[str]:
    if not status.features:
        return remarks(status) if status.orphans else [f"There are no features in {status.home} yet."]
    notes = remarks(status)
    if shared := caches.lines(status.caches):
        notes = [*shared, *([""] if notes else []), *notes]
    if status.forwards:
        notes += [*([""] if notes else []), *forwards.lines(status.forwards)]
    return [*columns([HEADINGS, *rows(status)]), "", *columns(overview(status)), *([""] if notes else []), *notes]
