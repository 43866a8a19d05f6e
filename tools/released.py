"""Keep a home and a workspace as this version writes them: `python -m tools.released`.

Paths and ports differ from machine to machine, so placeholders stand for them in what is kept.
"""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import Any

from benchmarks import harness
from tests.support.machine import process
from tools import CHECKOUT
from werkmeister.base.home import Home
from werkmeister.base.release import __version__

NAME = "feat/SHOP-1_Kept"
# What users keep, and what says where it is. The rest of a home is made again by `up`.
_KEPT = re.compile(
    r"[^/]+\.(yaml|env)$|state/(slots|proxy|default)\.json|features/|snapshots/|workspaces/[^/]+/(\.env|\.werkmeister/)"
)


def _repo(machine: Any) -> None:
    machine.repo("app", {"first": process(), "api": process(secrets=["TOKEN"])})


def _placeholders(machine: Any) -> dict[bytes, bytes]:
    ports = {f"@PORT{offset}@": machine.base_port + offset for offset in (0, 11, 12)}
    values = {"@ACCOUNT@": machine.account, "@ID@": Home(machine.home).id, "@HTTP@": machine.http_port, **ports}
    return {key.encode(): str(value).encode() for key, value in values.items()}


def _copy(source: Path, target: Path, names: list[str], replacements: dict[bytes, bytes]) -> None:
    for name in names:
        content = (source / name).read_bytes()
        for old, new in replacements.items() if b"\0" not in content else ():
            content = content.replace(old, new)
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_bytes(content)


def _files(root: Path) -> list[str]:
    return [path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()]


def unpack(folder: Path, machine: Any) -> None:
    _repo(machine)
    _copy(folder, machine.home, _files(folder), _placeholders(machine))


def main() -> None:
    folder = CHECKOUT / "tests" / "released" / __version__
    with harness.machine() as machine:
        _repo(machine)
        machine.write("secrets.env", "TOKEN=a-secret\n")
        machine.write("services.local.yaml", {"services": {"api": {"environment": {"LOCAL": "1"}}}})
        machine.up("earlier", start=False)
        machine.up(NAME, task="A task", starting_prompt="The work", start=False)
        result = machine.up(NAME, services="api")
        machine.remove("earlier")
        machine.cli("notes", "add", "decision", "Use a queue", "--author", "user", cwd=result["workspace"])
        machine.get(f"api.{result['slug']}", "/data", method="PUT", body="saved")
        machine.module("snapshot", feature=NAME, snapshot="saved", action="save")
        machine.get(f"api.{result['slug']}", "/data", method="PUT", body="newer")
        machine.down(NAME)
        shutil.rmtree(folder, ignore_errors=True)
        names = [name for name in _files(machine.home) if _KEPT.match(name)]
        _copy(machine.home, folder, names, {value: key for key, value in _placeholders(machine).items()})


if __name__ == "__main__":
    main()
