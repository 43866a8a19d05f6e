"""Services as containers, run by Docker Compose from the workspace's compose.yml."""

from __future__ import annotations

import ipaddress
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from werkmeister.base import files
from werkmeister.base.clock import attempts
from werkmeister.base.commands import capture, output
from werkmeister.base.errors import InputError, WerkmeisterError
from werkmeister.base.settings import Settings
from werkmeister.drivers.containers import building, docker, engine, labels
from werkmeister.drivers.containers.compose import Compose, env_file_text
from werkmeister.drivers.containers.docker import Container, Docker
from werkmeister.drivers.probes import HEALTHY, Verdict
from werkmeister.drivers.programs import finder
from werkmeister.model.health import Presence, PresenceState
from werkmeister.model.stack import Role, RuntimeKind, Unit
from werkmeister.parts.stack import compose_file, networking, teardown
from werkmeister.parts.stack.runtime import COMMAND_PROBE_TIMEOUT, Runtime
from werkmeister.records import stack_records

_COMPOSE_TIMEOUT = 3600
_COMPOSE_PROGRESS = re.compile(r"^ (Container|Network|Volume) \S+ +Creat(ing|ed) *\n", re.MULTILINE)
# Hands over only what is still root's. The marker stops Docker from resetting an empty volume's owner.
_CHOWN = (
    'o=$1; shift; for d; do [ -O "$d" ] || continue; [ -n "$(ls -A "$d")" ] || : >"$d/.keep"; chown -R "$o" "$d"; done'
)


class SubnetTakenError(WerkmeisterError):
    """Another network got the subnet between our look and Compose's request."""


class ContainerRuntime(Runtime):
    seen: Sequence[Container] | None = None
    """A listing to go by, for one who looks at many services once. Without it, Docker is asked each time."""

    @cached_property
    def docker(self) -> Docker:
        return docker.connect(self.run.env)

    @cached_property
    def compose(self) -> Compose:
        return Compose(
            finder.ensure(self.run, finder.COMPOSE), self.docker, self.stack.project, self.stack.compose_file
        )

    @property
    def labels(self) -> dict[str, str]:
        return labels.of(self.home, self.stack.slug)

    def container(self, unit: Unit) -> Container | None:
        marks = {**self.labels, labels.SERVICE: unit.name}
        listed = self.docker.containers(marks) if self.seen is None else self.seen
        found = (each for each in listed if marks.items() <= each.labels.items())
        return min((each for each in found if not each.is_one_off), key=lambda c: c.state != "running", default=None)

    def _build_digest(self, unit: Unit) -> str:
        return building.digest(unit.container["build"], unit.path) if unit.container.get("build") else ""

    def definition(self, unit: Unit) -> dict[str, Any]:
        return compose_file.service(
            self.home, self.stack, self.facts, unit, self._build_digest(unit), self.secrets_of(unit)
        )

    def choose_subnet(self, settings: Settings, *, start: bool) -> None:
        stack, units = self.stack, self.stack.running_in(RuntimeKind.CONTAINER)
        if stack.subnets is not None or not units:
            self.facts.subnets = dict(stack.subnets or {})
            return
        must_ask = start and any(unit.role != Role.TOOL for unit in units)
        self.facts.subnets = networking.choose(
            self.run.env, self.home, settings, stack.slug, stack.slot, ["default"], must_ask=must_ask
        )

    def _write_files(self) -> None:
        units = self.stack.running_in(RuntimeKind.CONTAINER)
        self.facts.salt = self.facts.salt or os.urandom(16).hex()
        wanted = {compose_file.secrets_file(self.home, self.stack, unit): unit for unit in units if unit.secrets}
        for path, unit in wanted.items():
            self.run.write(path, env_file_text(dict(self.secrets_of(unit))), secret=True)
        for path in set((self.home.feature(self.stack.slug) / "secrets").glob("*.env")) - set(wanted):
            self.run.delete(path)
        if units:
            services = {unit.name: self.definition(unit) for unit in units}
            context = compose_file.context(self.home, self.stack, self.facts, services)
            path = self.stack.compose_file
            text = self.run.rendered(path, compose_file.TEMPLATE, context)
            self.run.write(path, text, secret=stack_records.is_private(self.stack, path))
        elif self.facts.uses_docker:
            self.run.delete(self.stack.compose_file)
        stack_records.save(self.run, self.stack.slug, self.facts)

    def provide_image(self, unit: Unit) -> None:
        name = unit.container["image"]
        image = self.docker.image(name)
        if build := unit.container.get("build"):
            dockerfile = Path(build["context"], build.get("dockerfile", ""))
            is_a_file = dockerfile.is_absolute() and "dockerfile" in build and "dockerfile_inline" not in build
            if is_a_file and Path(unit.root).is_dir() and not dockerfile.is_file():
                raise InputError(f"The dockerfile of {unit.name}, {dockerfile}, does not exist. Check the path.")
            stale = image is None or (image.get("Labels") or {}).get(labels.DIGEST) != self._build_digest(unit)
            if stale and self.run.will(f"build the image of {unit.name}"):
                building.build(self.compose, unit.name, self.definition(unit), self.masked)
                image = self.docker.image(name)
        elif image is None and self.run.will(f"pull {name}"):
            output(self.compose.command("pull", "--quiet", unit.name), f"pull {name}", timeout=_COMPOSE_TIMEOUT)
            image = self.docker.image(name)
        if image is not None:
            self.facts.image_volumes[name] = sorted(image.get("Volumes") or ())

    def rebuild(self, unit: Unit) -> None:
        """Source that is copied into an image reaches the container in no other way."""
        build, mounted = unit.container.get("build"), [each.get("source") for each in unit.container.get("volumes", ())]
        if build and build["context"] not in mounted and self.run.will(f"build the image of {unit.name}"):
            building.build(self.compose, unit.name, self.definition(unit), self.masked)

    def provide_shared_volumes(self) -> None:
        for name, role in self.stack.shared_volumes.items():
            if self.docker.get(f"/volumes/{name}") is None and self.run.will(f"create the volume {name}"):
                with self.docker.to(f"create the volume {name}") as sdk:
                    sdk.create_volume(name, labels={**labels.of(self.home), labels.ROLE: role})
                self.facts.owned = [other for other in self.facts.owned if other != name]
                stack_records.save(self.run, self.stack.slug, self.facts)

    def prepare(self, *, start: bool) -> None:
        needed = [unit for unit in self.stack.running_in(RuntimeKind.CONTAINER) if unit.role != Role.TOOL]
        self.facts.uses_docker |= start and bool(needed)
        self._write_files()
        if not start or not self.facts.uses_docker:
            return
        keep = {unit.name for unit in needed}
        found = self.docker.containers(self.labels)
        retired = [each for each in found if not each.is_one_off and each.labels.get(labels.SERVICE) not in keep]
        teardown.remove_containers(self.run, self.docker, retired)
        if needed:
            engine.describe(self.run, self.docker)
            known = dict(self.facts.image_volumes)
            self.compose  # noqa: B018 - found or installed now, so that check mode shows it
            for unit in {unit.container["image"]: unit for unit in needed}.values():
                self.provide_image(unit)
            self.provide_shared_volumes()
            if self.facts.image_volumes != known and not self.run.check:
                self._write_files()

    def volumes(self) -> list[str]:
        return sorted(self.docker.volumes(self.labels)) if self.facts.uses_docker else []

    def presence(self, unit: Unit) -> Presence:
        container = self.container(unit)
        if container is None or container.state == "created":
            return Presence()
        state = PresenceState(container.state if container.state in ("running", "paused") else "exited")
        code = re.match(r"(?:Exited|Restarting) \((\d+)\)", container.status)
        reason = f"it exited with code {code[1]}" if code else ""
        return Presence(
            state, container.id, container.labels.get(labels.DIGEST), reason, int(code[1]) if code else None
        )

    def _details(self, unit: Unit) -> dict[str, Any]:
        container = self.container(unit)
        return (self.docker.get(f"/containers/{container.id}/json") if container else None) or {}

    def age(self, unit: Unit) -> float:
        from datetime import datetime

        details = self._details(unit)
        return time.time() - datetime.fromisoformat(details["State"]["StartedAt"]).timestamp() if details else 0

    def digest(self, unit: Unit) -> str:
        return str(self.definition(unit)["labels"][labels.DIGEST])

    def halt(self, unit: Unit) -> None:
        for container in self.docker.containers({**self.labels, labels.SERVICE: unit.name}):
            if not container.is_one_off and container.state not in ("exited", "created"):
                teardown.stop_container(self.docker, container)

    def _compose(self, action: str, *arguments: str) -> None:
        try:
            output(self.compose.command(*arguments), action, timeout=_COMPOSE_TIMEOUT)
        except WerkmeisterError as error:
            if "overlaps" in str(error):
                raise SubnetTakenError(str(error)) from error
            if "already in use by container" not in str(error) and "already exists" not in str(error):
                raise
            # The Compose of a killed run was still at work.
            time.sleep(2)
            output(self.compose.command(*arguments), action, timeout=_COMPOSE_TIMEOUT)

    def hand_over_volumes(self, unit: Unit) -> None:
        """A new volume is root's, and the container runs as the user."""
        sources = [
            mount["source"] for mount in unit.container.get("volumes", ()) if mount["target"] in unit.owned_mounts
        ]
        due = set(sources) - set(self.facts.owned)
        image = self.docker.image(unit.container["image"]) if due else None
        if due and (owner := unit.container.get("user") or (image or {}).get("User")):
            as_root = ("run", "--rm", "--no-deps", "-T", "--user=0", "--entrypoint=sh", unit.name)
            script = ("-c", _CHOWN, "sh", owner, *unit.owned_mounts)
            self._compose(f"hand the volumes of {unit.name} to you", *as_root, *script)
            self.facts.owned = sorted({*self.facts.owned, *sources})

    def start(self, units: Sequence[Unit]) -> None:
        for unit in units:
            self.hand_over_volumes(unit)
        if names := [unit.name for unit in units]:
            self._compose(f"start {', '.join(names)}", "up", "--detach", "--no-deps", "--no-build", *names)

    def _remove_jobs(self, unit: Unit) -> None:
        for container in self.docker.containers({**self.labels, labels.SERVICE: unit.name}):
            with self.docker.to(f"remove {container.name}", gone_is_fine=True) as sdk:
                sdk.remove_container(container.id, force=True)

    def run_to_end(self, unit: Unit) -> int:
        self._remove_jobs(unit)
        self.hand_over_volumes(unit)
        command = self.compose.command("run", "--rm", "--no-deps", "-T", unit.name)
        try:
            finished = capture(command, timeout=unit.start_timeout)
        except WerkmeisterError:
            self._remove_jobs(unit)
            raise
        if not finished.ok and "Pool overlaps" in finished.err:
            raise SubnetTakenError(finished.complaint)
        files.write_text(self.log_file(unit), finished.out + _COMPOSE_PROGRESS.sub("", finished.err), 0o600)
        return finished.code

    def ask_healthcheck(self, unit: Unit) -> Verdict:
        """Docker's verdict. Its first can be half a minute away, so until then the check is run from here."""
        details = self._details(unit)
        state = (details.get("State", {}).get("Health") or {}).get("Status")
        kind, *test = (details.get("Config", {}).get("Healthcheck") or {}).get("Test") or ["NONE"]
        if state == "healthy" or kind == "NONE":
            return HEALTHY
        return self._ask(unit, ["sh", "-c", *test] if kind == "CMD-SHELL" else test, "healthcheck")

    def ask_command(self, unit: Unit) -> Verdict:
        return self._ask(unit, ["sh", "-c", unit.probe_target], "health_command")

    def _ask(self, unit: Unit, argv: list[str], title: str) -> Verdict:
        container = self.container(unit)
        with suppress(WerkmeisterError), self.docker.to(f"probe {unit.name}") as sdk:
            job = sdk.exec_create(container.id if container else "", argv)["Id"]
            sdk.exec_start(job, detach=True)
            for _passed in attempts(COMMAND_PROBE_TIMEOUT):
                if (code := sdk.exec_inspect(job)["ExitCode"]) is not None:
                    return HEALTHY if code == 0 else Verdict(False, f"its {title} exits with {code}")
        return Verdict(False, f"its {title} did not finish within {COMMAND_PROBE_TIMEOUT} s")

    def listeners(self, unit: Unit) -> set[tuple[str, int]]:
        """From the container's own /proc, which is Linux's wherever Docker runs."""
        container, table = self.container(unit), ""
        with suppress(WerkmeisterError), self.docker.to(f"look into {unit.name}") as sdk:
            job = sdk.exec_create(container.id if container else "", ["cat", "/proc/net/tcp", "/proc/net/tcp6"])["Id"]
            table = sdk.exec_start(job).decode(errors="replace")
        found = set()
        for address, port in re.findall(r": ([0-9A-F]+):([0-9A-F]{4}) \S+ 0A ", table):
            words = (bytes.fromhex(address[first : first + 8])[::-1] for first in range(0, len(address), 8))
            found.add((str(ipaddress.ip_address(b"".join(words))), int(port, 16)))
        # That address is Docker's own DNS server.
        return {(address, port) for address, port in found if address != "127.0.0.11"}

    def log_secrets(self, unit: Unit) -> dict[str, str]:
        """A container keeps the values that it was made with, and its log goes when it does."""
        made_with = self._details(unit).get("Config", {}).get("Env") if unit.secrets else None
        pairs = (entry.partition("=") for entry in made_with or ())
        return self.all_secrets | {f"{unit.name}.{key}": value for key, _sign, value in pairs if key in unit.secrets}

    def log(self, unit: Unit, count: int) -> str:
        if unit.role == Role.SETUP:
            return files.tail(self.log_file(unit), count)
        if container := self.container(unit):
            with self.docker.to(f"read the log of {unit.name}", gone_is_fine=True) as sdk:
                return str(sdk.logs(container.id, tail=count).decode(errors="replace").rstrip("\n"))
        return ""
