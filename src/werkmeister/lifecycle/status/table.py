"""A status as lines of text."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from werkmeister.base.tables import columns
from werkmeister.lifecycle.status import memory, repos
from werkmeister.parts.caches import report as caches
from werkmeister.parts.forwards import report as forwards

HEADINGS = ("FEATURE", "SLOT", "SERVICE", "STATE", "MEMORY", "URL", "ADDRESS")


def rows(status: Mapping[str, Any]) -> list[tuple[str, ...]]:
    found: list[tuple[str, ...]] = []
    for feature in status["features"]:
        lead = (feature["name"], str(feature["slot"] or "-"))
        if feature["broken"] or not feature["services"]:
            found.append((*lead, "-", feature["state"], "", "", ""))
            lead = ("", "")
        for service in feature["services"]:
            facts = (service["name"], service["state"], memory.cell(service["memory"]))
            found.append((*lead, *facts, service["url"] or "", service["address"] or ""))
            lead = ("", "")
    return found


def overview(status: Mapping[str, Any]) -> list[tuple[str, ...]]:
    found: list[tuple[str, ...]] = [("FEATURE", "MEMORY", "REPO", "BRANCH", "AHEAD", "CHANGES")]
    for feature in status["features"]:
        lead = (feature["name"], memory.cell(feature["memory"]))
        for cells in [repos.cells(repo) for repo in feature["repos"]] or [("-", "", "", "")]:
            found.append((*lead, *cells))
            lead = ("", "")
    return found


def remarks(status: Mapping[str, Any]) -> list[str]:
    found = []
    for feature in status["features"]:
        found += [f"{feature['name']}: {feature['error']}"] if feature["error"] else []
        found += [f"{feature['name']}, {repo['name']}: {repo['error']}" for repo in feature["repos"] if repo["error"]]
        ailing = (service for service in feature["services"] if service["reason"])
        found += [f"{feature['name']}, {service['name']}: {service['reason']}" for service in ailing]
    for slug in status.get("orphans", ()):
        found.append(f"{slug} has lost its workspace, and may still run. Bring it up again, or clean up.")
    if default := status["proxy"].get("default"):
        found.append(f"{default} is the default on the shared hosts.")
    if status["proxy"]["state"] != "healthy" and any(each["state"] == "healthy" for each in status["features"]):
        found.append(f"The proxy is {status['proxy']['state']}, so no URL works. Bring any feature up to start it.")
    return found


def lines(status: Mapping[str, Any]) -> list[str]:
    if not status["features"]:
        return remarks(status) if status["orphans"] else [f"There are no features in {status['home']} yet."]
    notes = remarks(status)
    if shared := caches.table(status["caches"]):
        notes = [*shared, *([""] if notes else []), *notes]
    if status["forwards"]:
        notes += [*([""] if notes else []), *forwards.lines(status["forwards"])]
    return [*columns([HEADINGS, *rows(status)]), "", *columns(overview(status)), *([""] if notes else []), *notes]
