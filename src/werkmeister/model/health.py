"""What is found when a service is looked at."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class PresenceState(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    EXITED = "exited"
    STOPPED = "stopped"


class HealthState(StrEnum):
    HEALTHY = "healthy"
    STARTING = "starting"
    UNHEALTHY = "unhealthy"
    STOPPED = "stopped"
    PAUSED = "paused"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Presence:
    """What a runtime knows of a unit's process or container."""

    state: PresenceState = PresenceState.STOPPED
    identity: str = ""
    """Changes with each start."""
    digest: str | None = None
    reason: str = ""
    exit_code: int | None = None

    @property
    def is_alive(self) -> bool:
        return self.state in (PresenceState.RUNNING, PresenceState.PAUSED)


@dataclass(frozen=True)
class Health:
    state: HealthState
    reason: str = ""
    presence: Presence = Presence()
    address: str = "127.0.0.1"
    status: int | None = None
