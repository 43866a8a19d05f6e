"""An `up` that has nothing to do, against Ansible doing nothing."""

from __future__ import annotations

from benchmarks import harness
from tests.support.machine import process


def main() -> None:
    with harness.machine() as machine:
        machine.repo("app", {f"service{number}": process() for number in range(5)})
        machine.playbook("up", feature="x")

        def up() -> None:
            if machine.playbook("up", feature="x").changed:
                raise SystemExit("A repeated up changed something, so this would measure the wrong thing.")

        seconds = harness.in_turns(
            {
                "playbook": up,
                "command": lambda: machine.cli("up", "x"),
                "empty": harness.empty_playbook(machine),
            }
        )
    baseline, empty_seconds = "an empty playbook", seconds["empty"]
    harness.report(
        [
            harness.Row("repeated `up.yml`, 5 processes", baseline, seconds["playbook"], empty_seconds, 1.6),
            harness.Row("repeated `werkmeister up`, 5 processes", baseline, seconds["command"], empty_seconds),
        ]
    )


if __name__ == "__main__":
    main()
