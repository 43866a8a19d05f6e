"""Run Molecule scenarios: `python -m tools.scenarios NAME...`."""

from __future__ import annotations

import os
import subprocess
import sys

from tools import CHECKOUT
from werkmeister.base.environment import Environment
from werkmeister.base.errors import UnavailableError
from werkmeister.drivers.containers import docker


def _lack(scenario: str) -> str | None:
    """Every scenario but the default one runs its hosts as containers, from images that only root can make."""
    if scenario == "default":
        return None
    try:
        docker.connect(Environment.of_process()).ping()
    except UnavailableError as error:
        return str(error)
    return None if os.getuid() == 0 else "Only root can make the test images."


def main(scenarios: list[str]) -> int:
    for scenario in scenarios:
        if (lack := _lack(scenario)) and not os.environ.get("CI"):
            print(f"The Molecule scenario {scenario} is skipped. {lack}")
        elif subprocess.run(["molecule", "test", "--scenario-name", scenario], cwd=CHECKOUT, check=False).returncode:
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
