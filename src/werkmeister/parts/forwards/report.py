"""The state of a home's forwards, for every surface."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from werkmeister.base.errors import UnavailableError
from werkmeister.base.runs import Run
from werkmeister.drivers import forwarder, kubeconfig, ports
from werkmeister.model import json_form
from werkmeister.model.forwards import Declarations, Forward
from werkmeister.model.status import ForwardState, ForwardStatus
from werkmeister.parts.forwards import table

_STOPPED: Mapping[str, Any] = {
    "state": ForwardState.STOPPED,
    "reason": "The forwarder is not running. Bring a feature up to start it.",
}


def row(declared: Declarations, forward: Forward, verdict: Mapping[str, Any] | None) -> ForwardStatus:
    verdict = verdict or _STOPPED
    is_unpinned = verdict["state"] == ForwardState.IDLE and forward.pin not in declared.pins
    if is_unpinned and (fault := kubeconfig.fault(forward.cluster)):
        verdict = {"state": fault[0], "reason": fault[1]}
    state, reason = ForwardState(verdict["state"]), verdict["reason"]
    if state is ForwardState.PORT_BUSY:
        reason = reason.replace("another program", ports.holder(forward.port))
    return ForwardStatus(
        name=forward.name,
        port=forward.port,
        address=f"127.0.0.1:{forward.port}",
        state=state,
        reason=reason or None,
        shared=forward.shared,
        features=declared.features(forward.port),
        needed_by=declared.features(forward.port, needing=True),
        context=forward.cluster.context,
        namespace=forward.in_namespace,
        target=forward.leads_to,
        probe=forward.probe,
        pod=verdict.get("pod"),
        connections=verdict.get("connections"),
        reconnects=verdict.get("reconnects"),
    )


def listing(run: Run, slug: str | None = None) -> list[ForwardStatus]:
    """All forwards, or one feature's, as they are right now."""
    declared = Declarations.read(run.home)
    chosen = declared.held(slug)
    try:
        verdicts = (forwarder.ask(run.home, "probe", [each.port for each in chosen]) if chosen else None) or {}
    except UnavailableError as error:
        verdicts = {each.port: {"state": ForwardState.UNKNOWN, "reason": str(error)} for each in chosen}
    return [row(declared, each, verdicts.get(each.port)) for each in chosen]


def values(forwards: Sequence[ForwardStatus]) -> dict[str, Any]:
    """What the modules for forwards return."""
    return {"forwards": json_form.dump(forwards), "summary": table.lines(forwards)}
