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


@pytest.mark.root
@pytest.mark.skipif(sys.platform != "linux", reason="the small disk is a tmpfs")
def test_a_full_disk_names_its_fix_and_damages_nothing(machine):
    needs.root("mount a small disk")
    if machine.run("mount", "-t", "tmpfs", "-o", "size=8m", "small", machine.account, ok=None).code:
        needs.lacking("this machine lets nobody mount a tmpfs")
    try:
        machine.write("config.yaml", {"ingress": {"http_port": machine.http_port}})
        machine.write("ports.yaml", {"feature_slots": {"base_port": machine.base_port, "count": 2}})
        machine.write(machine.account / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")
        machine.repo("app", {"api": process()})
        machine.up("x")
        filler = machine.account / "filler"
        with pytest.raises(OSError, match="No space left"):
            filler.write_bytes(bytes(9 * 2**20))
        assert "No space left on device. Free some disk space" in machine.up("y", ok=False)["msg"]
        assert machine.get("api.x").status == 200
        filler.unlink()
        assert (machine.up("x")["changes"], machine.up("y")["slot"]) == ([], 2)
    finally:
        machine.end_processes()
        machine.run("umount", "--lazy", machine.account, cwd="/")
