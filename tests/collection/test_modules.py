"""Each module alone: check, apply, check, apply, on both of the paths by which Ansible can run it."""

import json

import pytest

from ansible_collections.werkmeister.sandbox.plugins.plugin_utils import package
from tests.support.machine import process
from tests.support.needs import CHECKOUT

MODULES = sorted(path.stem for path in (package.COLLECTION / "plugins" / "modules").glob("*.py"))
# A local connection under another name takes the path of a remote host. Ours has the package already.
AFAR = """
import sys
from ansible.plugins.connection import local
from ansible_collections.werkmeister.sandbox.plugins.plugin_utils import hosts

DOCUMENTATION = local.DOCUMENTATION
hosts.prepare = lambda *arguments, **options: hosts.Python(sys.executable)


class Connection(local.Connection):
    transport = "afar"
"""
STEPS = [
    ("registry", {}),
    ("workspace", {"feature": "x", "repos": ["app"]}),
    ("port_slot", {"feature": "x"}),
    ("caddy_route", {"feature": "x"}),
    ("caddy_route", {"feature": "own", "routes": [{"service": "docs", "upstream": "127.0.0.1:9"}]}),
    ("stack", {"feature": "x"}),
    ("orphans", {"state": "absent"}),
    ("stack", {"feature": "x", "state": "stopped"}),
    *((module, {"feature": "x", "state": "absent"}) for module in ("stack", "caddy_route", "workspace", "port_slot")),
]


def test_each_module_reports_in_check_mode_what_it_then_does_once(machine):
    machine.repo("app", {"api": process()})
    for module, options in STEPS:
        before = machine.files()
        checked = machine.module(module, check=True, **options)
        assert (checked["changed"], bool(checked["diff"])) == (True, True), module
        assert machine.files() == before, module
        assert machine.module(module, **options)["changed"], module
        assert machine.module(module, check=True, **options)["changes"] == [], module
        assert machine.module(module, **options)["changes"] == [], module


@pytest.mark.parametrize("path", ["direct", "payload"])
def test_modules_and_roles_work_in_somebody_elses_playbook(machine, path):
    machine.repo("app", {"api": process()})
    slot = {"werkmeister.sandbox.port_slot": {"feature": 1234}}
    tasks = [
        {**slot, "check_mode": True, "diff": True, "register": "checked"},
        {**slot, "register": "applied"},
        {**slot, "register": "again"},
        {"werkmeister.sandbox.workspace": {"feature": "a b"}, "register": "wrong", "ignore_errors": True},
        {"werkmeister.sandbox.port_slot": {"featrue": "a"}, "register": "unknown", "ignore_errors": True},
        {"ansible.builtin.include_role": {"name": "workspace"}, "vars": {"werkmeister_feature": "1234"}},
        {
            "ansible.builtin.assert": {
                "that": [
                    "checked is changed and applied is changed and again is not changed",
                    "'slots.json' in checked.diff[0].after_header and again.slot == 1",
                    "wrong.error_kind == 'input' and 'git branch' in wrong.msg",
                    "unknown is failed and 'feature' in unknown.msg",
                ]
            }
        },
    ]
    play = {"hosts": "localhost", "gather_facts": False, "tasks": tasks}
    env = {}
    if path == "payload":
        machine.write(machine.account / "plugins" / "afar.py", AFAR)
        env = {"ANSIBLE_CONNECTION_PLUGINS": str(machine.account / "plugins")}
        play["vars"] = {"ansible_connection": "afar"}
    done = machine.run(
        "ansible-playbook", "-vvv", machine.write(machine.account / "mine.yml", [play]), cwd=CHECKOUT, env=env
    )
    assert ("Using module file" in done.out) == (path == "payload")
    assert (machine.workspace("1234") / "app" / "text.txt").exists()


def test_every_module_has_a_doc_page_and_every_role_an_argument_spec(machine):
    names = [f"werkmeister.sandbox.{module}" for module in MODULES]
    pages = json.loads(machine.run("ansible-doc", "--json", *names, cwd=CHECKOUT).out)
    for name in names:
        assert pages[name]["doc"]["attributes"]["check_mode"]["support"] == "full"
        assert name in pages[name]["examples"]
        assert pages[name]["return"]
    roles = sorted(path.name for path in (CHECKOUT / "roles").iterdir())
    specs = json.loads(machine.run("ansible-doc", "--json", "--type", "role", *roles, cwd=CHECKOUT).out)
    assert sorted(role for role in specs if specs[role]["entry_points"]) == roles
