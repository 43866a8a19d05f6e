"""Services as host processes under supervisor."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.commands import Command, TimedOutError, capture
from werkmeister.drivers.probes import HEALTHY, Verdict
from werkmeister.drivers.supervisor import groups, programs
from werkmeister.drivers.supervisor.programs import Program
from werkmeister.model.health import Presence, PresenceState
from werkmeister.model.stack import RuntimeKind, Unit
from werkmeister.parts.stack import log_masking
from werkmeister.parts.stack.runtime import COMMAND_PROBE_TIMEOUT, Runtime, worktree_birth

RELAY = "_relay"
_UNBUFFERED = {"PYTHONUNBUFFERED": "1"}


class ProcessRuntime(Runtime):
    @cached_property
    def _log_starts(self) -> dict[str, int]:
        """Where the log of each unit that this run started goes on, so that an error shows no earlier start's lines."""
        return {}

    def name(self, unit: Unit) -> str:
        return self.stack.program_name(unit.name)

    def program(self, unit: Unit) -> Program:
        env = {**_UNBUFFERED, **unit.environment, **self.secrets_of(unit)}
        argv = ["/bin/sh", "-c", unit.command or ""]
        return Program(self.name(unit), argv, Path(unit.root), env, unit.port, worktree_birth(unit))

    def command(self, unit: Unit, argv: Sequence[str]) -> Command:
        """Something else to run in the unit's folder and environment."""
        recorded = files.read_state_or_empty(programs.launch_file(self.home, self.name(unit))).get("ambient")
        return Command(
            argv, {**(recorded or programs.ambient(self.run.env)), **self.program(unit).env}, Path(unit.root)
        )

    def _relay(self) -> list[Program]:
        if not self.stack.relays or "default" not in self.facts.subnets:
            return []
        pairs = [f"{port}:{target}" for port, target in self.stack.relays]
        argv = [str(self.home.command), RELAY, self.facts.subnets["default"], *pairs]
        return [Program(self.stack.program_name(RELAY), argv, self.home.path)]

    def prepare(self, *, start: bool) -> None:
        if not start:
            return
        wanted = [
            self.program(unit) for unit in self.stack.services if unit.runtime == RuntimeKind.PROCESS
        ] + self._relay()
        keep = {program.name for program in wanted}
        current = {value for program in wanted for value in program.env.values()}
        given = log_masking.handed_over(self.home, self.stack)
        log_masking.for_good(self.run, self.stack.slug, {key: old for key, old in given.items() if old not in current})
        if wanted:
            programs.declare(self.run, wanted)
        programs.retire(
            self.run, [name for name in programs.names(self.home, f"{self.stack.slug}.") if name not in keep]
        )
        for relay in self._relay():
            if not programs.is_current(self.home, relay) and self.run.will("start the relay from containers to host"):
                programs.halt(self.home, relay.name)
                programs.start(self.run, [relay])

    def presence(self, unit: Unit) -> Presence:
        now = programs.status(self.home, self.name(unit))
        if now.alive:
            return Presence(PresenceState.RUNNING, str(now.pid), now.digest)
        if now.state in ("BACKOFF", "EXITED", "FATAL"):
            return Presence(PresenceState.EXITED, reason="it exited")
        return Presence()

    def age(self, unit: Unit) -> float:
        now = programs.status(self.home, self.name(unit))
        # Supervisor's clock has whole seconds, but its state tells whether the first has passed.
        return max(now.age, 1) if now.state == "RUNNING" else 0

    def digest(self, unit: Unit) -> str:
        return self.program(unit).digest

    def halt(self, unit: Unit) -> None:
        programs.halt(self.home, self.name(unit))

    def start(self, units: Sequence[Unit]) -> None:
        for unit in units:
            with suppress(OSError):
                self._log_starts[unit.name] = self.log_file(unit).stat().st_size
        programs.start(self.run, [self.program(unit) for unit in units])

    def run_to_end(self, unit: Unit) -> int:
        return programs.run_to_end(self.run, self.program(unit), unit.start_timeout)

    def ask_command(self, unit: Unit) -> Verdict:
        try:
            finished = capture(self.command(unit, ["/bin/sh", "-c", unit.probe_target]), timeout=COMMAND_PROBE_TIMEOUT)
        except TimedOutError:
            return Verdict(False, f"its health_command takes over {COMMAND_PROBE_TIMEOUT} s")
        return HEALTHY if finished.ok else Verdict(False, f"its health_command exits with {finished.code}")

    def listeners(self, unit: Unit) -> set[tuple[str, int]]:
        import psutil

        found = set()
        for process in groups.family(self.home, self.name(unit)):
            with suppress(psutil.Error):
                uses = process.net_connections("tcp")
                found |= {(use.laddr.ip, use.laddr.port) for use in uses if use.status == psutil.CONN_LISTEN}
        return found

    def log(self, unit: Unit, count: int) -> str:
        return files.tail(self.log_file(unit), count, since=self._log_starts.get(unit.name, 0))
