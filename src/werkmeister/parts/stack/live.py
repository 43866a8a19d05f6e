"""A stack as it runs now, across both runtimes."""

from __future__ import annotations

from urllib.parse import urlsplit

from werkmeister.base.errors import InputError, UnavailableError, suggest
from werkmeister.base.runs import Run
from werkmeister.drivers.probes import HEALTHY, Verdict, probe
from werkmeister.model.facts import Wanted
from werkmeister.model.feature import Feature
from werkmeister.model.health import Health, HealthState, Presence, PresenceState
from werkmeister.model.stack import Ending, Probe, RuntimeKind, Stack, Unit
from werkmeister.parts.stack.container_runtime import ContainerRuntime
from werkmeister.parts.stack.process_runtime import ProcessRuntime
from werkmeister.parts.stack.runtime import Runtime
from werkmeister.records import stack_records

DONE = "it ran to its end"


class LiveStack:
    def __init__(self, run: Run, stack: Stack) -> None:
        self.run, self.stack = run, stack
        self.facts = stack_records.facts(run.home, stack.slug)
        self.processes = ProcessRuntime(run, stack, self.facts)
        self.containers = ContainerRuntime(run, stack, self.facts)
        self.done: set[str] = set()
        """The services that had run to their end when they were last looked at."""
        self.ran_setups: set[str] = set()

    @classmethod
    def of(cls, run: Run, feature: Feature) -> LiveStack:
        return cls(run, stack_records.applied(run.home, feature.slug, feature.name))

    def unit(self, name: str) -> Unit:
        if name not in self.stack.units:
            raise InputError(f'{self.stack.name} has no service "{name}". {suggest(name, self.stack.units)}')
        return self.stack.units[name]

    def runtime(self, unit: Unit) -> Runtime:
        return self.processes if unit.runtime == RuntimeKind.PROCESS else self.containers

    def save_facts(self) -> None:
        stack_records.save(self.run, self.stack.slug, self.facts)

    def _listens(self, unit: Unit, port: int) -> Verdict:
        """Any HTTP answer will do. That it speaks HTTP is a guess, so an open port inside the container does too."""
        verdict = probe(Probe.HTTP, "127.0.0.1", port)
        if verdict.status:
            return HEALTHY
        inside = {address for address, own in self.containers.listeners(unit) if own == unit.internal_port}
        return HEALTHY if inside - {"127.0.0.1", "::1"} else verdict

    def _is_done(self, unit: Unit, presence: Presence) -> bool:
        """A server that was stopped may exit with code 0 too, so one that has a probe must have been seen to finish."""
        if not unit.ends or presence.exit_code != 0 or unit.name in self.facts.unproven:
            return False
        return self.facts.wanted == Wanted.RUNNING and (unit.probe == Probe.NONE or unit.name in self.facts.finished)

    def _ask(self, unit: Unit) -> tuple[Verdict, str]:
        if unit.probe == Probe.COMMAND:
            return self.runtime(unit).ask_command(unit), "127.0.0.1"
        if unit.probe == Probe.HEALTHCHECK:
            port = probe(unit.probe_target, "127.0.0.1", unit.port) if unit.probe_target and unit.port else HEALTHY
            return self.containers.ask_healthcheck(unit) if port.ok else port, "127.0.0.1"
        if unit.ends == Ending.MUST:
            return Verdict(False, "it has not finished"), "127.0.0.1"
        if unit.probe == Probe.LISTENING and unit.port:
            return self._listens(unit, unit.port), "127.0.0.1"
        if unit.probe == Probe.NONE or unit.port is None:
            is_settled = self.runtime(unit).age(unit) >= 1
            return HEALTHY if is_settled else Verdict(False, "it has only just started"), "127.0.0.1"
        host = urlsplit(unit.public_url).netloc if unit.public_url else ""
        verdict = probe(unit.probe, "127.0.0.1", unit.port, path=unit.probe_target, host=host)
        if unit.runtime == RuntimeKind.PROCESS and verdict.reason.startswith("nothing listens"):
            other = probe(unit.probe, "::1", unit.port, path=unit.probe_target, host=host)
            if other.ok or other.status:
                return other, "::1"
        return verdict, "127.0.0.1"

    def _is_starting(self, unit: Unit) -> bool:
        """One that has been healthy or has failed since we started it has no such excuse, however young it is."""
        is_open = unit.name in self.facts.unproven and unit.name not in self.facts.failed
        return is_open and self.runtime(unit).age(unit) < unit.start_timeout

    def _health(self, unit: Unit) -> Health:
        runtime = self.runtime(unit)
        presence = runtime.presence(unit)
        if self._is_done(unit, presence):
            self.done.add(unit.name)
            return Health(HealthState.HEALTHY, DONE, presence)
        self.done.discard(unit.name)
        if presence.state == PresenceState.EXITED:
            if self.facts.wanted == Wanted.RUNNING:
                return Health(HealthState.UNHEALTHY, presence.reason, presence)
            return Health(HealthState(self.facts.wanted), presence=presence)
        if presence.state != PresenceState.RUNNING:
            return Health(
                HealthState.PAUSED if self.facts.wanted == Wanted.PAUSED else HealthState(presence.state),
                presence=presence,
            )
        # Until its launcher has seen the port free, what answers there may be a stranger.
        verdict, address = self._ask(unit) if presence.digest else (Verdict(False, "it is being launched"), "127.0.0.1")
        state = (
            HealthState.HEALTHY
            if verdict.ok
            else HealthState.STARTING
            if self._is_starting(unit)
            else HealthState.UNHEALTHY
        )
        return Health(state, verdict.reason, presence, address, verdict.status)

    def health(self, unit: Unit) -> Health:
        try:
            return self._health(unit)
        except (UnavailableError, InputError) as error:
            return Health(HealthState.UNKNOWN, str(error))
