"""Each service's place in its feature's slot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from werkmeister.base.errors import InputError
from werkmeister.model.registry import Service


def assign(services: Sequence[Service], extras: Sequence[str], kept: Mapping[str, int], size: int) -> dict[str, int]:
    """Stated offsets first, then those kept from earlier runs, then the lowest free ones."""
    offsets: dict[str, int] = {}
    wanting = []
    for service in (service for service in services if service.has_port):
        if service.port_offset is None:
            wanting.append(service.name)
        elif service.port_offset < size:
            offsets[service.name] = service.port_offset
        else:
            raise InputError(
                f"{service.origin.where('port_offset')} is {service.port_offset}, but a slot has {size} ports. "
                f"Use 0 to {size - 1}, or raise feature_slots.ports_per_slot in ports.yaml."
            )
    wanting += extras
    # A service that does not run just now keeps its offset too, until another service needs it.
    for name, offset in kept.items():
        if name not in offsets and offset < size and offset not in offsets.values():
            offsets[name] = offset
    for name in (name for name in wanting if name not in offsets):
        free = next((offset for offset in (*range(1, size), 0) if offset not in offsets.values()), None)
        if free is None:
            idle = next((other for other in kept if other in offsets and other not in wanting), None)
            if idle is None or any(service.name == idle for service in services):
                raise InputError(
                    f"This feature needs more than the {size} ports of a slot. "
                    "Run fewer services, or raise feature_slots.ports_per_slot in ports.yaml."
                )
            free = offsets.pop(idle)
        offsets[name] = free
    return dict(sorted(offsets.items(), key=lambda item: item[1]))
