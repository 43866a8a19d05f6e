"""The everyday commands on a feature of one process, against Ansible doing nothing, and against worktrunk."""

from __future__ import annotations

import itertools
import shutil
from typing import Any

from benchmarks import harness
from tests.support.machine import process

GOALS = {"up --no-start": 0.5, "first up": 0.8, "pause": 0.6, "down": 0.6, "remove": 0.6}


class Day:
    """Each round takes a new feature through all of the commands."""

    def __init__(self, machine: Any) -> None:
        self.machine, self.numbers, self.name = machine, itertools.count(), ""
        self.repo = machine.repo("app", {"api": process()})
        # It keeps the proxy running, as it is on a machine that has any feature.
        machine.up("resident")

    def _create(self, *flags: str) -> None:
        self.name = f"f{next(self.numbers)}"
        self.machine.cli("up", self.name, *flags, cwd=self.repo)

    def worktrunk(self) -> None:
        self.machine.run("wt", "switch", "--create", f"w{next(self.numbers)}", cwd=self.repo)

    def timings(self) -> dict[str, float]:
        machine = self.machine
        work = {
            "empty": harness.empty_playbook(machine),
            "up --no-start": lambda: self._create("--no-start"),
            "clear": lambda: machine.remove(self.name),
            "first up": self._create,
            "pause": lambda: machine.cli("pause", self.name),
            "start for down": lambda: machine.up(self.name),
            "down": lambda: machine.cli("down", self.name),
            "start for remove": lambda: machine.up(self.name),
            "remove": lambda: machine.cli("remove", self.name),
        }
        return harness.in_turns(work | ({"worktrunk": self.worktrunk} if shutil.which("wt") else {}), 15)


def main() -> None:
    with harness.machine() as machine:
        seconds = Day(machine).timings()
    empty = seconds["empty"]
    rows = [harness.Row(f"`{name}`", "an empty playbook", seconds[name], empty, goal) for name, goal in GOALS.items()]
    if "worktrunk" in seconds:
        rows += [harness.Row("`up --no-start`", "`wt switch --create`", seconds["up --no-start"], seconds["worktrunk"])]
    harness.report(rows)
    if "worktrunk" not in seconds:
        print("\nworktrunk's `wt` is not on PATH, so it was not compared.")


if __name__ == "__main__":
    main()
