import socket

from tests.support.machine import process


def slot(machine, name):
    return machine.module("port_slot", feature=name)["slot"]


def test_a_feature_keeps_its_slot_and_a_freed_one_is_used_again(machine):
    assert [slot(machine, name) for name in ("a", "b", "a", "c")] == [1, 2, 1, 3]
    machine.module("port_slot", feature="a", state="absent")
    assert [slot(machine, name) for name in ("c", "d")] == [3, 1]
    result = machine.module("port_slot", feature="c")
    assert (result["first_port"], result["last_port"]) == (machine.base_port + 20, machine.base_port + 29)


def test_a_new_feature_skips_a_slot_with_a_busy_port(machine):
    with socket.create_server(("127.0.0.1", machine.base_port + 9)):
        assert slot(machine, "a") == 2


def test_a_lost_ledger_is_rebuilt_before_a_slot_is_given_out(machine):
    machine.repo("app", {"api": process()})
    for name in ("a", "b"):
        machine.up(name, start=False)
    (machine.home / "state" / "slots.json").write_text("{")
    (machine.home / "features" / "b" / "stack.json").unlink()
    assert [slot(machine, name) for name in ("c", "b", "a")] == [3, 2, 1]


def test_assigned_offsets_are_kept_when_services_come_and_go(machine):
    repo = machine.repo("app", {"web": process(), "api": process()})

    def offsets(**given):
        return {
            each["name"]: each["port"] - machine.base_port for each in machine.up("x", start=False, **given)["services"]
        }

    assert offsets() == {"web": 1, "api": 2}
    fragment = machine.workspace("x") / repo.name / ".werkmeister" / "services.yaml"
    machine.write(fragment, {"services": {"docs": process(), "web": process(), "api": process()}})
    assert offsets(services="api,docs") == {"api": 2, "docs": 3}
    assert offsets(services="") == {"docs": 3, "web": 1, "api": 2}


def test_state_from_a_newer_release_is_never_overwritten(machine):
    path = machine.write("state/slots.json", '{"version": 2, "other": "shape"}')
    assert "was written by a newer Werkmeister" in machine.module("port_slot", feature="a", ok=False)["msg"]
    assert "shape" in path.read_text()
