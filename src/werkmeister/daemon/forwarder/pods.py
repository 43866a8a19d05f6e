"""Choosing a pod and its port, from the API's own JSON."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from werkmeister.daemon.forwarder.errors import ForwardError
from werkmeister.model.status import ForwardState

Resource = Mapping[str, Any]
# What Kubernetes makes up for a name has no vowels.
_MADE_UP = "[bcdfghjklmnpqrstvwxz2456789]"
_OPERATORS = {
    "In": "{key} in ({values})",
    "NotIn": "{key} notin ({values})",
    "Exists": "{key}",
    "DoesNotExist": "!{key}",
}


def selector(labels: Mapping[str, str], expressions: Sequence[Resource] = ()) -> str:
    terms = [f"{key}={value}" for key, value in labels.items()]
    terms += [
        _OPERATORS[each["operator"]].format(key=each["key"], values=",".join(each.get("values") or ()))
        for each in expressions
    ]
    return ",".join(terms)


def workload(pod: Resource) -> str:
    """The name of what made the pod: `api` for `api-5d8f7c9b6-x2v4q` and for `api-0`."""
    about = pod["metadata"]
    for owner in about.get("ownerReferences") or ():
        if owner.get("controller") and about["name"].startswith(owner["name"][:58]):
            is_revision = owner["kind"] == "ReplicaSet" and any(
                key.endswith("pod-template-hash") for key in about.get("labels") or {}
            )
            return str(owner["name"].rpartition("-")[0] if is_revision else owner["name"])
    return re.sub(rf"(-{_MADE_UP}{{6,10}})?-{_MADE_UP}{{5}}$|-\d+$", "", about["name"])


def has_prefix(pod: Resource, prefix: str) -> bool:
    return prefix.rstrip("-") in (pod["metadata"]["name"], workload(pod))


def is_ready(pod: Resource) -> bool:
    status = pod.get("status") or {}
    ready = any(each["type"] == "Ready" and each["status"] == "True" for each in status.get("conditions") or ())
    return ready and status.get("phase") == "Running" and not pod["metadata"].get("deletionTimestamp")


def choose(pods: Sequence[Resource], prefer: str | None, avoid: str | None) -> Resource | None:
    """The newest ready pod, which a rollout will keep longest."""

    def rank(pod: Resource) -> tuple[bool, bool, str]:
        about = pod["metadata"]
        return about["name"] == prefer, about["name"] != avoid, about.get("creationTimestamp", "")

    return max(filter(is_ready, pods), key=rank, default=None)


def _no_port(owner: str, wanted: int | str | None, ports: Sequence[Resource], number: str) -> ForwardError:
    known = ", ".join(f"{each[number]} ({each['name']})" if each.get("name") else str(each[number]) for each in ports)
    problem = f'has no port "{wanted}"' if wanted else "has not just one port"
    return ForwardError(
        ForwardState.NOT_FOUND, f"{owner} {problem}. It has: {known or 'none'}. Set k8s_port or k8s_port_name."
    )


def _tcp(ports: Sequence[Resource] | None) -> list[Resource]:
    return [each for each in ports or () if each.get("protocol", "TCP") == "TCP"]


def behind_service(service: Resource, wanted: int | str | None) -> int | str:
    """The pod's port for one of the Service's. A number that is none of those is taken as the pod's own."""
    ports = _tcp(service["spec"].get("ports"))
    for each in ports:
        if wanted in (each["port"], each.get("name", "")) or (wanted is None and len(ports) == 1):
            target: int | str = each.get("targetPort") or each["port"]
            return target
    if isinstance(wanted, int):
        return wanted
    raise _no_port(f"The Service {service['metadata']['name']}", wanted, ports, "port")


def port_of(pod: Resource, wanted: int | str | None) -> int:
    if isinstance(wanted, int):
        return wanted
    ports = [each for container in pod["spec"]["containers"] for each in _tcp(container.get("ports"))]
    for each in ports:
        if each.get("name", "") == wanted or (wanted is None and len(ports) == 1):
            return int(each["containerPort"])
    raise _no_port(f"The pod {pod['metadata']['name']}", wanted, ports, "containerPort")
