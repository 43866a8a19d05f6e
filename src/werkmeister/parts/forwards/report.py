"""The state of a home's forwards, for every surface."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from werkmeister.base.errors import UnavailableError
from werkmeister.base.runs import Run
from werkmeister.base.tables import columns
from werkmeister.drivers import forwarder, kubeconfig, ports
from werkmeister.model.forwards import Declarations, Forward

HEADINGS = ("FORWARD", "STATE", "ADDRESS", "LEADS TO", "FEATURES", "")
_STOPPED = {"state": "stopped", "reason": "The forwarder is not running. Bring a feature up to start it."}


def row(declared: Declarations, forward: Forward, verdict: Mapping[str, Any] | None) -> dict[str, Any]:
    verdict = verdict or _STOPPED
    if verdict["state"] == "idle" and forward.pin not in declared.pins and (fault := kubeconfig.fault(forward.cluster)):
        verdict = {"state": fault[0], "reason": fault[1]}
    reason = verdict["reason"]
    if verdict["state"] == "port_busy":
        reason = reason.replace("another program", ports.holder(forward.port))
    return {
        "name": forward.name,
        "port": forward.port,
        "address": f"127.0.0.1:{forward.port}",
        "state": verdict["state"],
        "reason": reason or None,
        "shared": forward.shared,
        "features": declared.features(forward.port),
        "needed_by": declared.features(forward.port, needing=True),
        "context": forward.cluster.context,
        "namespace": forward.in_namespace,
        "target": forward.leads_to,
        "probe": forward.probe,
        **{key: verdict.get(key) for key in ("pod", "connections", "reconnects")},
    }


def listing(run: Run, slug: str | None = None) -> list[dict[str, Any]]:
    """All forwards, or one feature's, as they are right now."""
    declared = Declarations.read(run.home)
    chosen = declared.held(slug)
    try:
        verdicts = (forwarder.ask(run.home, "probe", [each.port for each in chosen]) if chosen else None) or {}
    except UnavailableError as error:
        verdicts = {each.port: {"state": "unknown", "reason": str(error)} for each in chosen}
    return [row(declared, each, verdicts.get(each.port)) for each in chosen]


def lines(forwards: Sequence[Mapping[str, Any]]) -> list[str]:
    if not forwards:
        return ["There are no forwards. A feature that is up has those of the registry's k8s_forward_port."]
    rows = [
        (
            *(each[key] for key in ("name", "state", "address", "target")),
            ",".join(each["features"]),
            "shared with the team" if each["shared"] else "",
        )
        for each in forwards
    ]
    notes = [f"{each['name']}: {each['reason']}" for each in forwards if each["reason"]]
    return [*columns([HEADINGS, *rows]), *([""] if notes else []), *notes]
