"""The machine under Werkmeister fails."""

import sys

import pytest

from tests.support import needs
from tests.support.machine import process
from werkmeister.base.clock import wait_until


@pytest.mark.parametrize("role", ["edge", "router"])
def test_a_killed_caddy_comes_back_by_itself(machine, role):
    machine.repo("app", {"api": process()})
    machine.up("x")
    machine.daemon(f"{role}.json").kill()

    def answers():
        try:
            return machine.get("api.x").status == 200
        except OSError:
            return False

    assert wait_until(answers, 60)
    assert machine.up("x")["changes"] == []


@pytest.fixture
def small_disk(machine):
    """An account of 8 MB, in which x is up."""
    if sys.platform != "linux":
        pytest.skip("the small disk is a tmpfs")
    needs.root("mount a small disk")
    if machine.run("mount", "-t", "tmpfs", "-o", "size=8m", "small", machine.account, ok=None).code:
        needs.lacking("this machine lets nobody mount a tmpfs")
    try:
        machine.write("config.yaml", {"ingress": {"http_port": machine.http_port}})
        machine.write("ports.yaml", {"feature_slots": {"base_port": machine.base_port, "count": 2}})
        machine.write(machine.account / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        machine.repo("app", {"api": process()})
        machine.up("x")
        yield machine
    finally:
        machine.end_processes()
        machine.run("umount", "--lazy", machine.account, cwd="/")


def fill(machine, name):
    with pytest.raises(OSError, match="No space left"):
        (machine.account / name).write_bytes(bytes(9 * 2**20))
    return machine.account / name


@pytest.mark.root
def test_a_full_disk_names_its_fix_and_damages_nothing(small_disk):
    machine = small_disk
    filler = fill(machine, "filler")
    assert "No space left on device. Free some disk space" in machine.up("y", ok=False)["msg"]
    assert machine.get("api.x").status == 200
    filler.unlink()
    assert (machine.up("x")["changes"], machine.up("y")["slot"]) == ([], 2)


@pytest.mark.root
@pytest.mark.parametrize("has_reserve", [True, False])
def test_down_and_remove_work_on_a_full_disk(small_disk, has_reserve):
    machine = small_disk
    machine.up("y")
    machine.write(machine.workspace("x") / "app" / "mine.txt", "mine")
    machine.write(machine.repos / "app" / ".git" / "info" / "exclude", "mine.txt\n")
    if not has_reserve:
        (machine.home / "state" / "reserve").unlink()
    fill(machine, "first")
    machine.cli("down", "y")
    assert machine.services("y")["api"]["state"] == "stopped"
    fill(machine, "second")
    machine.cli("remove", "x")
    assert [each["name"] for each in machine.status()["features"]] == ["y"]
    assert [path.read_text() for path in machine.home.glob("archive/*/app/mine.txt")] == ["mine"]


@pytest.mark.root
def test_a_read_only_home_gets_one_line(small_disk):
    machine = small_disk
    machine.end_processes()
    machine.run("mount", "-o", "remount,ro", machine.account, cwd="/")
    for words in (("dashboard", "--no-open", "--port=0"), ("up", "y"), ("down", "x"), ("remove", "x")):
        (line,) = machine.cli(*words, ok=False).err.splitlines()
        assert line.startswith("error: Could not ")
        assert line.endswith(" Make that disk writable, then run it again.")
    assert machine.cli("status").out.startswith("FEATURE")


def test_secrets_that_others_can_read_get_one_line(machine):
    machine.repo("app", {"api": process(secrets=["TOKEN"])})
    path = machine.write("secrets.env", "TOKEN=a-secret\n")
    path.chmod(0o644)
    assert machine.up("x", start=False)["remarks"] == [f"Other accounts may read {path}. Run: chmod 600 {path}"]
    path.chmod(0o600)
    assert machine.up("x", start=False)["remarks"] == []
