"""Waiting for a service to answer, and saying why it does not."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from werkmeister.base.clock import attempts
from werkmeister.base.errors import UnavailableError, WerkmeisterError
from werkmeister.drivers.probes import probe
from werkmeister.model import rails
from werkmeister.model.health import Health, HealthState, PresenceState
from werkmeister.model.stack import Ending, Probe, Unit
from werkmeister.parts.stack.live import LiveStack

LOG_LINES = 15
_ERROR_LINES, _SEARCHED_LINES = 6, 100
_ERROR = re.compile(r"\b(err|error|fatal)\b", re.IGNORECASE)
_KILLED = 137
_LOOK_INSIDE_EVERY = 3.0
# Some services wait for their database by exiting until it is there.
_RESTARTS_FOR = 30.0
_HOST_REFUSALS = (400, 403, 421)


def _excerpt(lines: list[str]) -> list[str]:
    """The last lines, and the first error if it is above them, as npm's is above its usage text."""
    above = lines[:-LOG_LINES]
    first = next((number for number, line in enumerate(above) if _ERROR.search(line)), len(above))
    gap = ["..."] if first + _ERROR_LINES < len(above) else []
    return [*above[first : first + _ERROR_LINES], *gap, *lines[-LOG_LINES:]]


def failure(live: LiveStack, unit: Unit, problem: str) -> WerkmeisterError:
    lines = _excerpt(live.runtime(unit).last_lines(unit, _SEARCHED_LINES).splitlines())
    log = "Its last log lines:\n" + "\n".join(f"  | {line[:400]}" for line in lines) if lines else "It logged nothing."
    return WerkmeisterError(f"{unit.name} (in {live.stack.name}) {problem}\n{log}")


def _check_host(live: LiveStack, unit: Unit, health: Health) -> None:
    if not unit.public_url or not unit.port or (unit.probe == Probe.HTTP and health.status not in _HOST_REFUSALS):
        return
    address, port, path = urlsplit(unit.public_url), unit.port, unit.probe_target if unit.probe == Probe.HTTP else "/"
    refused = probe(Probe.HTTP, health.address, port, path=path, host=address.netloc, timeout=1).status
    if refused in _HOST_REFUSALS:
        others = (f"localhost:{port}", f"127.0.0.1:{port}")
        answers = (probe(Probe.HTTP, health.address, port, path=path, host=other).status for other in others)
        if any(answer and answer not in _HOST_REFUSALS for answer in answers):
            domain = (address.hostname or "").split(".", 2)[-1]
            fix = rails.ADVICE if rails.HOSTS in unit.environment else f'Add ".{domain}" to its allowed hosts.'
            raise failure(live, unit, f"rejects the Host {address.hostname} with {refused}. {fix}")


def _look_inside(live: LiveStack, unit: Unit, health: Health) -> str:
    """Why a slow unit is not healthy yet. Fails if waiting cannot help."""
    misbinding = live.runtime(unit).misbinding(unit)
    if misbinding and misbinding.is_final:
        raise failure(live, unit, misbinding.problem)
    return f"{unit.name} {misbinding.problem}" if misbinding else f"{unit.name} is not ready yet: {health.reason}"


def _exit_failure(live: LiveStack, unit: Unit, code: int | None) -> WerkmeisterError:
    if unit.ends == Ending.MUST:
        return failure(live, unit, f"failed with exit code {code}.")
    problem = f"exited{'' if code is None else f' with code {code}'} before it was healthy."
    hint = " It was killed, usually for its memory. Check memory_limit." if code == _KILLED else ""
    return failure(live, unit, problem + hint)


def _timeout_failure(live: LiveStack, unit: Unit, health: Health) -> WerkmeisterError:
    if misbinding := live.runtime(unit).misbinding(unit):
        return failure(live, unit, misbinding.problem)
    fix = "Correct health_endpoint." if health.status in (404, 405) else "If it is only slow, raise start_timeout."
    return failure(live, unit, f"was not healthy within {unit.start_timeout:g} s: {health.reason}. {fix}")


def announce(live: LiveStack, units: Sequence[Unit]) -> None:
    verb = "finish" if all(unit.ends == Ending.MUST for unit in units) else "start"
    live.run.progress(f"wait for {', '.join(unit.name for unit in units)} to {verb}")


def wait(live: LiveStack, unit: Unit, *, is_announced: bool = False) -> Health:
    """Unless it `is_announced` already, a unit that turns out slow becomes the run's step."""
    health, first, told, next_look = Health(HealthState.UNKNOWN), "", "", _LOOK_INSIDE_EVERY
    for passed in attempts(unit.start_timeout):
        health = live.health(unit)
        first = first or health.presence.identity
        if health.state == HealthState.UNKNOWN:
            raise UnavailableError(health.reason)
        if health.presence.state != PresenceState.RUNNING or health.presence.identity != first:
            code = health.presence.exit_code
            if unit.ends and code == 0:
                live.facts.finished.append(unit.name)
                return health
            if unit.container.get("restart", "no") != "no" and passed < min(_RESTARTS_FOR, unit.start_timeout - 1):
                continue
            raise _exit_failure(live, unit, code)
        if health.state == HealthState.HEALTHY or health.status:
            _check_host(live, unit, health)
        if health.state == HealthState.HEALTHY:
            return health
        if passed >= next_look:
            if not (told or is_announced):
                announce(live, [unit])
            if (reason := _look_inside(live, unit, health)) != told:
                live.run.detail(told := reason)
            next_look = passed + _LOOK_INSIDE_EVERY
    raise _timeout_failure(live, unit, health)
