"""A repeated `up` and `status` in a large repo, with a setup service and an image that copies all of the source in."""

from __future__ import annotations

import json
import time
from typing import Any

from benchmarks import harness
from tests.support import needs

FILES, PACKAGE_FILES, IN_A_FOLDER = 50_000, 100_000, 50


def _fill(machine: Any, folder: Any, count: int) -> None:
    for number in range(count):
        group = number // IN_A_FOLDER
        machine.write(folder / f"a{group // IN_A_FOLDER}" / f"b{group}" / f"{number}.js", f"// {number}\n")


def _bring_up(machine: Any, name: str, files: int, package_files: int) -> None:
    serve = 'exec httpd -f -p "$PORT" -h /srv'
    web = {"dockerfile": "Dockerfile", "command": serve, "health_endpoint": "/text.txt", "setup_service": f"{name}-job"}
    content = {
        "Dockerfile": f"FROM {needs.image('busybox')}\nCOPY . /srv\n",
        ".gitignore": "node_modules\n",
        ".dockerignore": "node_modules\n",
        **{f"migrations/{number}.sql": "select 1;" for number in range(100)},
    }
    job = {f"{name}-job": {"runtime": "process", "command": "true"}}
    repo = machine.repo(name, {f"{name}-web": web}, content, setup_services=job)
    _fill(machine, repo / "src", files)
    machine.commit(repo)
    machine.cli("up", name, "--repos", name)
    _fill(machine, machine.workspace(name) / name / "node_modules", package_files)
    # Until its index is next written, git reads again each file that was checked out in the same second as that.
    time.sleep(1)
    machine.git(machine.workspace(name) / name, "status")


def main() -> None:
    with harness.machine() as machine:
        machine.with_docker()
        _bring_up(machine, "small", 10, 10)
        _bring_up(machine, "large", FILES, PACKAGE_FILES)

        def playbook() -> None:
            if machine.playbook("up", feature="large").changed:
                raise SystemExit("A repeated up changed something, so this would measure the wrong thing.")

        seconds = harness.in_turns(
            {
                "playbook": playbook,
                "empty": harness.empty_playbook(machine),
                "up large": lambda: machine.cli("up", "large"),
                "up small": lambda: machine.cli("up", "small"),
                "status large": lambda: machine.cli("status", "large", "--json"),
                "status small": lambda: machine.cli("status", "small", "--json"),
            }
        )
        machine.write(machine.workspace("large") / "large" / "src" / "a0" / "b0" / "0.js", "edited")
        if not json.loads(machine.cli("status", "large", "--json").out)["features"][0]["services"][0]["stale"]:
            raise SystemExit("An edit went unnoticed, so this has measured the wrong thing.")
    size, small = f"{FILES:,} files and {PACKAGE_FILES:,} in `node_modules`", "the same in a small repo"
    harness.report(
        [
            harness.Row(f"repeated `up.yml`, {size}", "an empty playbook", seconds["playbook"], seconds["empty"], 1.6),
            harness.Row(f"repeated `werkmeister up`, {size}", small, seconds["up large"], seconds["up small"]),
            harness.Row(f"`status --json`, {size}", small, seconds["status large"], seconds["status small"]),
        ]
    )


if __name__ == "__main__":
    main()
