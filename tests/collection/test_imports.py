"""Imports point one way, and the slow ones stay off the path of a run that has nothing to do."""

import ast
import sys

from ansible_collections.werkmeister.sandbox.plugins.plugin_utils import layout
from tests.support.machine import process

ENGINE = layout.COLLECTION / "plugins" / "module_utils"
UNCHANGED_UP = """
import sys
from ansible_collections.werkmeister.sandbox.plugins.module_utils import bridge
from ansible_collections.werkmeister.sandbox.plugins.modules import sandbox_plan
from ansible_collections.werkmeister.sandbox.plugins.plugin_utils import layout
params = {key: option.get("default") for key, option in sandbox_plan.OPTIONS.items()}
result = bridge.perform(sandbox_plan.work, {**params, "feature": "x", "assets": layout.assets()}, check=False)
assert result["differences"] == [], result
print(*sys.modules)
"""


def test_the_engine_imports_neither_ansible_nor_a_front_door_and_prints_nothing():
    for path in set(ENGINE.rglob("*.py")) - {ENGINE / "bridge.py"}:
        for node in ast.walk(ast.parse(path.read_text())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) and not node.level else []
            assert not {name.partition(".")[0] for name in names} & {"ansible", "ansible_collections", "werkmeister"}, (
                path
            )
            assert not (isinstance(node, ast.Name) and node.id == "print"), path


def test_an_unchanged_up_loads_no_slow_library(machine):
    machine.repo("app", {"api": process()})
    machine.up("x")
    machine.up("x")
    loaded = set(machine.run(sys.executable, "-c", UNCHANGED_UP).out.split())
    assert not loaded & {"ansible", "docker", "filelock", "jinja2", "jsonschema", "kubernetes", "psutil", "yaml"}


def test_a_run_on_one_host_loads_no_filter_of_ours_into_ansible(machine):
    """They import much of the engine, which Ansible compiles anew each time."""
    machine.repo("app", {"api": process()})
    machine.env["ANSIBLE_DEBUG"] = "1"
    loaded = [line for line in machine.playbook("up", feature="x").out.splitlines() if "Loading FilterModule" in line]
    assert loaded
    assert not [line for line in loaded if "werkmeister/sandbox" in line]
