from unittest import mock

import pytest

from tests.support.machine import SERVE, container, process
from werkmeister.base import tables
from werkmeister.drivers.containers import memory as container_memory
from werkmeister.lifecycle.status import table

MIB = 2**20
HOG = "import os, time; os.setsid(); held = b'x' * 100 * 2**20; open('/tmp/held', 'w'); time.sleep(600)"


def hog(marker):
    """A server with a child that has left its process group and holds 100 MiB."""
    child = f'"${{WERKMEISTER_PYTHON:-python3}}" -S -c "{HOG.replace("/tmp/held", str(marker))}"'
    return f"{child} & until [ -e {marker} ]; do sleep 0.1; done; {SERVE}"


def test_status_shows_the_memory_of_each_service_with_its_children_and_of_the_feature(machine):
    machine.repo("app", {"big": process(command=hog(machine.account / "held")), "small": process()})
    machine.up("x")
    result = machine.module("sandbox_info")
    feature = result["status"]["features"][0]
    big, small = (service["memory"] for service in feature["services"])
    assert MIB < small < 100 * MIB < big < 200 * MIB
    assert feature["memory"] == big + small
    assert any(line.split()[:3] == ["x", *tables.amount(big + small).split()] for line in result["summary"])
    machine.down("x")
    assert machine.status()["features"][0]["memory"] == 0


@pytest.mark.docker
def test_a_containers_memory_is_known_with_or_without_its_cgroup_and_unknown_is_not_zero(machine):
    machine.repo("app", {"big": container(command=hog("/tmp/held"))})
    machine.up("x")
    direct = machine.services("x")["big"]["memory"]
    with mock.patch.object(container_memory, "CGROUPS", machine.account / "none"):
        asked = machine.services("x")["big"]["memory"]
    assert 100 * MIB < asked < 200 * MIB
    assert abs(direct - asked) < 10 * MIB
    with mock.patch.dict(machine.env, DOCKER_HOST=f"unix://{machine.account}/gone.sock"):
        assert machine.status()["features"][0]["memory"] is None


def test_cgroup_v2_is_read_without_its_idle_cache(tmp_path, monkeypatch):
    folder = tmp_path / "system.slice" / "docker-abc.scope"
    folder.mkdir(parents=True)
    (folder / "memory.current").write_text("5000\n")
    (folder / "memory.stat").write_text("anon 3000\ninactive_file 1500\n")
    monkeypatch.setattr(container_memory, "CGROUPS", tmp_path)
    assert (container_memory.from_cgroup("abc"), container_memory.from_cgroup("other")) == (3500, None)


@pytest.mark.parametrize(
    ("size", "text"), [(None, "?"), (0, "-"), (512, "512 B"), (40 * MIB, "40 MiB"), (1536 * MIB, "1.5 GiB")]
)
def test_amounts_are_written_for_people(size, text):
    assert table.memory_cell(size) == text
