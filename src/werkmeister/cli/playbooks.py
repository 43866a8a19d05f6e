"""Running a playbook for a front door: the one path by which a sandbox changes."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from werkmeister.base import child_processes, errors, event_file, layout
from werkmeister.base.commands import Command
from werkmeister.base.home import Home

_CONFIG = """\
[defaults]
callback_result_format = yaml
display_skipped_hosts = false
localhost_warning = false
nocows = true
[inventory]
inventory_unparsed_warning = false
"""
_ERRORS = {kind.kind: kind for kind in (errors.InputError, errors.UnavailableError, errors.RefusedError)}

Listener = Callable[[str, str], None]
"""Is told the kind ("progress", "warning" or "output") and the text of what happens."""


@dataclass
class Outcome:
    results: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The last result of each module that ran."""
    warnings: list[str] = field(default_factory=list)

    @property
    def changed(self) -> bool:
        return any(result.get("changed") for result in self.results.values())

    @property
    def main(self) -> dict[str, Any]:
        """The result that speaks for the run: the last with a summary, of the stack, the plan or any other module."""
        ranked = (self.results.get("stack"), self.results.get("sandbox_plan"), *reversed(self.results.values()))
        return next((result for result in ranked if result and result.get("summary")), {})

    @property
    def summary(self) -> list[str]:
        return [*self.main.get("summary", ()), *self.results.get("workspace", {}).get("summary", ())]


def _unsafe(value: Any) -> Any:
    """Ansible evaluates extra variables as templates, unless they are marked like this."""
    if isinstance(value, list | tuple):
        return [_unsafe(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _unsafe(item) for key, item in value.items()}
    return {"__ansible_unsafe": str(value)} if isinstance(value, str | Path) else value


def _environment(folder: Path) -> dict[str, str]:
    """A user's own Ansible settings are for their own playbooks."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
    if "utf" not in (env.get("LC_ALL") or env.get("LC_CTYPE") or env.get("LANG") or "").lower():
        env["LC_ALL"] = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return env | {
        "ANSIBLE_CONFIG": str(folder / "ansible.cfg"),
        "ANSIBLE_HOME": str(folder),
        "ANSIBLE_REMOTE_TEMP": str(folder / "tmp"),
        "ANSIBLE_COLLECTIONS_PATH": str(layout.COLLECTIONS_ROOT),
        "ANSIBLE_ROLES_PATH": str(layout.CONTENT / "roles"),
        event_file.VARIABLE: str(folder / "events"),
    }


def _new_lines(stream: IO[bytes]) -> Iterator[str]:
    while line := stream.readline():
        if not line.endswith(b"\n"):
            stream.seek(-len(line), os.SEEK_CUR)
            return
        yield line.decode(errors="replace").rstrip("\n")


@contextmanager
def _in_foreground(command: Command, output: IO[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    """In our own process group, where the terminal's keys reach it."""
    process = subprocess.Popen(command.argv, env=command.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        yield process
    finally:
        if process.poll() is None:
            process.send_signal(signal.SIGINT)
            process.wait()


def _follow(
    process: subprocess.Popen[bytes], folder: Path, listener: Listener, stop: threading.Event | None
) -> Outcome:
    outcome = Outcome()
    with (folder / "events").open("rb") as happenings, (folder / "output").open("rb") as output:
        while True:
            has_ended = process.poll() is not None
            for line in _new_lines(output):
                listener("output", line)
            for event in map(json.loads, _new_lines(happenings)):
                if event["kind"] == "progress":
                    listener("progress", event["message"])
                    continue
                outcome.results[event["module"]] = event["result"]
                for remark in event["result"].get("remarks", ()):
                    if remark not in outcome.warnings:
                        outcome.warnings.append(remark)
                        listener("warning", remark)
            if has_ended:
                return outcome
            if stop:
                child_processes.check(stop)
            time.sleep(0.03)


def run(
    playbook: str,
    home: Home,
    variables: Mapping[str, Any],
    *,
    options: tuple[str, ...] = (),
    listener: Listener = lambda _kind, _text: None,
    stop: threading.Event | None = None,
) -> Outcome:
    """Run a playbook on this machine. A failure is raised as the engine's own error. None leaves a variable out.

    A server gives `stop`. The playbook is then interrupted when that is set or the server ends, and by nothing else.
    """
    if stop:
        child_processes.check(stop)
    given = {
        key: _unsafe(value) for key, value in {**variables, "werkmeister_home": home.path}.items() if value is not None
    }
    with tempfile.TemporaryDirectory(prefix="werkmeister-", ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary)
        for name, text in {"ansible.cfg": _CONFIG, "variables.json": json.dumps(given), "events": ""}.items():
            (folder / name).touch(mode=0o600)
            (folder / name).write_text(text)
        argv = [
            sys.executable,
            "-P",
            "-m",
            "ansible.cli.playbook",
            str(layout.CONTENT / "playbooks" / f"{playbook}.yml"),
        ]
        argv += ["--extra-vars", f"@{folder / 'variables.json'}", *options]
        start, wrapper = (child_processes.started, child_processes.WRAPPER) if stop else (_in_foreground, ())
        command = Command([*wrapper, *argv], _environment(folder))
        with (folder / "output").open("wb") as output, start(command, output) as process:
            outcome = _follow(process, folder, listener, stop)
        if process.returncode == 0:
            return outcome
        for result in outcome.results.values():
            if result.get("failed"):
                raise _ERRORS.get(result.get("error_kind", ""), errors.WerkmeisterError)(result["msg"])
        said = (folder / "output").read_text(errors="replace").strip().splitlines()
        raise errors.WerkmeisterError("\n".join([f"The {playbook} playbook failed:", *said[-20:]]))
