"""Containers: a first `up`, a repeated one and `status`, against the ways to do without."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from benchmarks import harness
from tests.support import needs
from tests.support.needs import CHECKOUT

REPOS = {"front": ("web", "admin"), "back": ("api", "billing"), "search": ("search",)}
SERVICES = {service: repo for repo, services in REPOS.items() for service in services}
ONE_REPO = {"trio": ("one", "two", "three")}
SCRIPT = "`git worktree add` and `docker compose up --wait`"
SERVE = "exec httpd -f -p 3000 -h /app"
PROBE = "wget -q -O /dev/null http://127.0.0.1:3000/text.txt"
TILTFILE = """\
version_settings(check_updates=False)
analytics_settings(enable=False)
docker_prune_settings(disable=True)
docker_compose("{file}", project_name="{project}")
"""


class Rivals:
    """The same worktrees and containers, made without Werkmeister. None of these has routes or a slot ledger."""

    def __init__(self, machine: Any, services: Mapping[str, str]) -> None:
        """`services` has the repo of each."""
        self.services, self.repos = services, list(dict.fromkeys(services.values()))
        self.machine, self.numbers, self.image = machine, itertools.count(), needs.image("busybox")
        self.empty = harness.empty_playbook(machine)
        self.ports = dict(zip(services, machine.spare_ports, strict=False))
        self.tilt = needs.conda_forge("tilt") / "tilt"

    def _place(self) -> tuple[str, Path]:
        name = f"rival{next(self.numbers)}"
        return name, self.machine.account / "rivals" / f"{name}-{self.machine.http_port}"

    def _compose_file(self, *, checked: bool) -> dict[str, Any]:
        ours = self.machine.labels("rival")
        check = {"healthcheck": {"test": PROBE, "interval": "250ms", "retries": 200}} if checked else {}
        services = {
            service: {
                "image": self.image,
                "command": ["sh", "-c", SERVE],
                "init": True,
                "volumes": [f"./{repo}:/app"],
                "ports": [f"127.0.0.1:{self.ports[service]}:3000"],
                "labels": ours,
                **check,
            }
            for service, repo in self.services.items()
        }
        return {"services": services, "networks": {"default": {"labels": ours}}}

    def _worktrees(self) -> Path:
        name, folder = self._place()
        self.machine.write(folder / "compose.yml", self._compose_file(checked=True))
        for repo in self.repos:
            self.machine.git(self.machine.repos / repo, "worktree", "add", "--quiet", "-b", name, str(folder / repo))
        return folder

    def script(self) -> None:
        self.machine.run("docker-compose", "up", "--wait", cwd=self._worktrees())

    def tilt_ci(self, folder: Path | None = None, project: str = "") -> None:
        folder = folder or self._worktrees()
        text = TILTFILE.format(file=folder / "compose.yml", project=project or folder.name)
        tiltfile = self.machine.write(self.machine.account / "tilt" / "Tiltfile", text)
        env = {"TILT_DISABLE_ANALYTICS": "1", "DO_NOT_TRACK": "1", "TILT_DOCKER_COMPOSE_CMD": "docker-compose"}
        self.machine.run(self.tilt, "ci", "--port=0", f"--file={tiltfile}", env=env)

    def stock_tasks(self) -> None:
        name, folder = self._place()
        add = f"git -C {self.machine.repos}/{{{{ item }}}} worktree add -b {name} {folder}/{{{{ item }}}}"
        source = self.machine.write(self.machine.account / "compose.yml.j2", self._compose_file(checked=False))
        tasks = [
            {"file": {"path": str(folder), "state": "directory"}},
            {"command": {"cmd": add, "creates": f"{folder}/{{{{ item }}}}"}, "loop": self.repos},
            {"lineinfile": {"path": str(folder.parent / "slots"), "line": name, "create": True}},
            {"copy": {"dest": str(folder / ".env"), "content": f"FEATURE={name}\n"}},
            {"template": {"src": str(source), "dest": str(folder / "compose.yml")}},
            {"command": {"cmd": "docker-compose up --detach", "chdir": str(folder)}},
            {
                "uri": {"url": "http://127.0.0.1:{{ item }}/text.txt", "use_proxy": False},
                "loop": list(self.ports.values()),
                "register": "answer",
                "until": "answer.status == 200",
                "delay": 1,
            },
        ]
        python = {"ansible_python_interpreter": "{{ ansible_playbook_python }}"}
        play = [{"hosts": "localhost", "gather_facts": False, "vars": python, "tasks": tasks}]
        self.machine.run("ansible-playbook", self.machine.write(self.machine.account / "stock.yml", play), cwd=CHECKOUT)


def _first_ups(machine: Any, rivals: Rivals, others: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """The seconds that a new feature takes by "command" and by "playbook", beside the `others`."""
    numbers, made, repos = itertools.count(), list[str](), ",".join(rivals.repos)

    def name() -> str:
        made.append(f"first-{rivals.repos[0]}-{next(numbers)}")
        return made[-1]

    def clear() -> None:
        while made:
            machine.remove(made.pop())
        machine.module("stack", feature="rival", state="stopped")

    ours = {
        "command": lambda: machine.cli("up", name(), "--repos", repos),
        "playbook": lambda: machine.playbook("up", feature=name(), repos=repos),
    }
    return harness.in_turns({**ours, "empty": rivals.empty, "script": rivals.script, **others}, 7, clear)


def _three_containers(machine: Any) -> list[harness.Row]:
    seconds = _first_ups(machine, Rivals(machine, dict.fromkeys(ONE_REPO["trio"], "trio")), {})
    command, both = seconds["command"], seconds["empty"] + seconds["command"]
    return [
        harness.Row("first `up`, 3 containers", SCRIPT, command, seconds["script"], 1.35),
        harness.Row(
            "first `up.yml`, 3 containers", "an empty playbook, then the command", seconds["playbook"], both, 1.25
        ),
    ]


def _five_containers(machine: Any, rivals: Rivals) -> list[harness.Row]:
    seconds = _first_ups(machine, rivals, {"tilt": rivals.tilt_ci, "stock": rivals.stock_tasks})
    command, playbook = "first `up`, 3 repos and 5 containers", "first `up.yml`, 3 repos and 5 containers"
    both = seconds["empty"] + seconds["script"]
    return [
        harness.Row(command, "`git worktree add` and `tilt ci`", seconds["command"], seconds["tilt"], 0.7),
        harness.Row(playbook, f"an empty playbook, {SCRIPT}", seconds["playbook"], both, 1.25),
        harness.Row(
            playbook, "the same job in stock `ansible.builtin` tasks", seconds["playbook"], seconds["stock"], 1 / 3
        ),
    ]


def _repeated_up(machine: Any, rivals: Rivals) -> list[harness.Row]:
    def unchanged() -> None:
        if machine.playbook("up", feature="x").changed:
            raise SystemExit("A repeated up changed something, so this would measure the wrong thing.")

    seconds = harness.in_turns({"playbook": unchanged, "empty": rivals.empty})
    project = json.loads(machine.cli("env", "x", "--json").out)["COMPOSE_PROJECT_NAME"]
    work = {"command": lambda: machine.cli("up", "x"), "tilt": lambda: rivals.tilt_ci(machine.workspace("x"), project)}
    running = {each.id for each in machine.docker.containers(machine.labels("x"))}
    seconds |= harness.in_turns(work)
    if running != {each.id for each in machine.docker.containers(machine.labels("x"))}:
        raise SystemExit("A container was made anew, so this would measure the wrong thing.")
    return [
        harness.Row("repeated `up.yml`, 5 containers", "an empty playbook", seconds["playbook"], seconds["empty"], 1.6),
        harness.Row("repeated `werkmeister up`", "`tilt ci`, same stack", seconds["command"], seconds["tilt"], 0.5),
    ]


def _status(machine: Any) -> list[harness.Row]:
    slugs = ["x", *(machine.up(f"f{number}", repos="front")["slug"] for number in range(9))]

    def compose() -> None:
        machine.run("docker-compose", "ls")
        for slug in slugs:
            machine.run("docker-compose", "ps", cwd=machine.workspace(slug))

    seconds = harness.in_turns({"status": lambda: machine.cli("status", "--json"), "compose": compose})
    baseline = "`docker compose ls`, plus `ps` for each"
    return [harness.Row("`status --json`, 10 features", baseline, seconds["status"], seconds["compose"], 0.5)]


def main() -> None:
    with harness.machine() as machine:
        rivals = Rivals(machine.with_docker(), SERVICES)
        entry = {"image": rivals.image, "command": SERVE, "health_endpoint": "/text.txt"}
        for repo, services in (REPOS | ONE_REPO).items():
            machine.repo(repo, dict.fromkeys(services, entry))
        machine.up("x", repos=list(REPOS))
        first = [*_three_containers(machine), *_five_containers(machine, rivals)]
        harness.report([*first, *_repeated_up(machine, rivals), *_status(machine)])


if __name__ == "__main__":
    main()
