import json
import sys
from pathlib import Path

import pytest

from tests.support.machine import process

KUBECONFIG = {
    "current-context": "dev",
    "contexts": [{"name": name, "context": {"namespace": "shop"}} for name in ("dev", "prod")],
}


class Telepresence:
    def __init__(self, machine):
        script = Path(__file__).with_name("telepresence.py").read_text()
        self.program = machine.write(machine.account / "bin" / "telepresence", f"#!{sys.executable} -S\n{script}")
        self.program.chmod(0o755)
        self.file = self.program.with_name("state.json")
        machine.add_to_path(self.program.parent)

    def set(self, **state):
        self.file.write_text(json.dumps({"version": "v2.30.1", "connection": None, "intercepts": {}} | state))

    @property
    def state(self):
        return json.loads(self.file.read_text())


@pytest.fixture(scope="module")
def machine(new_machine_for_module):
    made = new_machine_for_module()
    made.repo(
        "app", {"api": process(k8s_deployment="shop-api", k8s_service="api", k8s_port_name="http"), "web": process()}
    )
    return made


@pytest.fixture
def telepresence(machine):
    machine.write(machine.account / ".kube" / "config", KUBECONFIG)
    (made := Telepresence(machine)).set()
    machine.up("x")
    yield made
    Telepresence(machine).set()
    machine.module("intercept", feature="x", state="absent")


def test_an_intercept_sends_the_features_header_to_its_local_service_and_down_ends_it(machine, telepresence):
    assert machine.module("intercept", feature="x", check=True)["changed"]
    assert telepresence.state["connection"] is None
    assert "dev/shop/shop-api  ->  api" in machine.cli("intercept", "x").out
    assert telepresence.state["connection"] == {"kubernetes_context": "dev", "namespace": "shop"}
    assert list(telepresence.state["intercepts"].values()) == [
        {
            "workload": "shop-api",
            "service": "api",
            "address": "127.0.0.1",
            "port": f"{machine.services('x')['api']['port']}:http",
            "http_header": "x-feature=x",
            "mount": "false",
        }
    ]
    machine.write(machine.account / ".kube" / "config", KUBECONFIG | {"current-context": "prod"})
    assert machine.playbook("intercept", feature="x", services="api").changed == 0

    telepresence.set(**telepresence.state | {"intercepts": {"by-hand": {}}})
    assert machine.module("intercept", feature="x")["changed"]
    machine.cli("down", "x")
    assert list(telepresence.state["intercepts"]) == ["by-hand"]
    assert machine.down("x")["changes"] == []
    assert "api is stopped" in machine.module("intercept", feature="x", ok=False)["msg"]


def test_one_intercept_can_be_ended_alone(machine, telepresence):
    machine.module("intercept", feature="x", services=["api", "web"])
    machine.cli("intercept", "x", "api", "--end")
    assert [each["workload"] for each in telepresence.state["intercepts"].values()] == ["web"]


def test_an_intercept_that_could_not_be_ended_fails_the_down_and_is_tried_again(machine, telepresence):
    machine.module("intercept", feature="x")
    telepresence.set(**telepresence.state | {"failing": "detach"})
    assert "the traffic manager does not answer" in machine.down("x", ok=False)["msg"]
    telepresence.set(**telepresence.state | {"failing": None})
    machine.down("x")
    assert telepresence.state["intercepts"] == {}


def test_down_does_not_connect_telepresence_to_end_what_is_already_gone(machine, telepresence):
    machine.module("intercept", feature="x")
    telepresence.set()
    assert "end the intercept of shop-api" in machine.down("x")["changes"]
    assert telepresence.state["connection"] is None


@pytest.mark.parametrize(
    ("state", "services", "words"),
    [
        ({"version": "v2.29.4"}, [], "need Telepresence 2.30 or later, and this one is v2.29"),
        ({"connection": {"kubernetes_context": "prod", "namespace": "shop"}}, [], "is connected to prod/shop"),
        ({}, ["apy"], 'no HTTP service "apy"'),
    ],
)
def test_what_cannot_be_intercepted_is_refused_before_anything_changes(machine, telepresence, state, services, words):
    telepresence.set(**state)
    before = telepresence.state
    failed = machine.module("intercept", feature="x", services=services, ok=False)
    assert words in failed["msg"]
    assert (failed["changes"], telepresence.state) == ([], before)
