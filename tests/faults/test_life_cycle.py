"""Any order of up, down, pause, remove, deleting a workspace and clean, against a model."""

import shutil

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support.machine import process
from werkmeister.lifecycle.doctor import audit

names = st.sampled_from(["a", "b", "c"])


class LifeCycle(RuleBasedStateMachine):
    def __init__(self, machine):
        super().__init__()
        self.machine, self.states, self.slots, self.data = machine, {}, {}, {}

    @rule(name=names, text=st.sampled_from(["one", "two"]))
    def up(self, name, text):
        lowest = min(set(range(1, 5)) - set(self.slots.values()))
        assert self.machine.up(name)["slot"] == self.slots.setdefault(name, lowest)
        assert self.machine.get(f"api.{name}", "/data").text == self.data.get(name, "nothing")
        self.data[name] = self.machine.get(f"api.{name}", "/data", method="PUT", body=text).text
        self.states[name] = "healthy"

    @rule(name=names, volumes=st.booleans())
    def down(self, name, volumes):
        self.machine.down(name, remove_volumes=volumes)
        if name in self.states:
            self.states[name] = "stopped"
        if volumes:
            self.data.pop(name, None)

    @rule(name=names)
    def pause(self, name):
        if self.states.get(name) == "healthy":
            self.machine.module("stack", feature=name, state="paused")
            self.states[name] = "paused"

    def forget(self, name):
        for known in (self.states, self.slots, self.data):
            known.pop(name, None)

    @rule(name=names)
    def remove(self, name):
        self.machine.remove(name)
        self.forget(name)

    @rule(name=names)
    def delete_by_hand_and_clean(self, name):
        shutil.rmtree(self.machine.workspace(name), ignore_errors=True)
        assert self.machine.module("orphans", state="absent")["features"] == ([name] if name in self.states else [])
        self.forget(name)

    @invariant()
    def the_machine_is_as_the_model_says(self):
        seen = {each["name"]: (each["state"], each["slot"]) for each in self.machine.status()["features"]}
        assert seen == {name: (state, self.slots[name]) for name, state in self.states.items()}
        for name, state in self.states.items():
            assert self.machine.get(f"api.{name}").status == (200 if state == "healthy" else 503)

    @invariant()
    def doctor_stays_clean(self):
        with self.machine.inside(check=True) as run:
            assert {(each.check, each.message) for each in audit.examine(run)} <= self.machine.known_findings

    def teardown(self):
        for name in self.states:
            self.machine.remove(name)


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("examples", [2, pytest.param(20, marks=pytest.mark.slow)])
def test_any_order_of_commands_leaves_the_machine_as_the_model_says_and_doctor_clean(machine, examples):
    machine.repo("app", {"api": process()})
    machine.up("first")
    machine.remove("first")
    # What doctor says of an account that was never bootstrapped is not about features.
    with machine.inside(check=True) as run:
        machine.known_findings = {(each.check, each.message) for each in audit.examine(run)}
    chosen = settings(
        max_examples=examples,
        stateful_step_count=12,
        deadline=None,
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: LifeCycle(machine), settings=chosen)
