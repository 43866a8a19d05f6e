"""Snapshots and forks of Docker volumes."""

import io
import itertools
import os
import tarfile
from unittest import mock

import pytest

from tests.parts.data.support import data_folder, killed, restore, save, states, tree
from tests.support import needs
from werkmeister.base.errors import WerkmeisterError
from werkmeister.parts.data import folders
from werkmeister.parts.data.data import Data
from werkmeister.records import data_parts

pytestmark = pytest.mark.docker

FILL = """
cd /one; mkdir empty; echo text > file; ln file twin; ln -s /nowhere link; mkfifo pipe; truncate -s 3M sparse
chown 1234:4321 file .; chown -h 7:8 link; chmod 4750 file; chmod 1777 empty; chmod 710 .
echo shared > /common/file
"""
LOOK = "cd /one; find . | sort | xargs stat -c '%N %F %a %u:%g %h'; md5sum file sparse"


def run_in(machine, slug, service, *argv):
    (found,) = machine.docker.containers({**machine.labels(slug), "com.werkmeister.service": service})
    with machine.docker.to("run a command") as sdk:
        job = sdk.exec_create(found.id, argv)
        out = sdk.exec_start(job).decode()
        assert sdk.exec_inspect(job)["ExitCode"] == 0, out
    return out.strip()


def sh(machine, slug, script):
    return run_in(machine, slug, "box", "sh", "-ec", script)


def sql(machine, slug, query):
    return run_in(machine, slug, "db", "psql", "-U", "postgres", "-Atqc", query)


@pytest.fixture(scope="module")
def boxes(new_machine_for_module):
    machine = new_machine_for_module().with_docker()
    box = {"type": "worker", "image": needs.image("busybox"), "command": "exec sleep 3000", "health_command": "true"}
    machine.repo("app", {"box": {**box, "user": "0", "extra_volumes": ["one:/one", "two:/two", "^common:/common"]}})
    machine.up("x")
    sh(machine, "x", FILL)
    return machine


def test_a_feature_forked_from_one_with_a_million_rows_has_them_all_and_then_diverges(machine):
    db = {"image": needs.image("postgres"), "internal_port": 5432, "health_endpoint": "postgres"}
    cache = {"image": needs.image("redis"), "internal_port": 6379, "health_endpoint": "redis"}
    db["environment"] = {"POSTGRES_HOST_AUTH_METHOD": "trust"}
    machine.repo("app", {"db": {"type": "datastore", **db}, "cache": {"type": "datastore", **cache}})
    machine.up("x")
    sql(machine, "x", "create table t as select generate_series(1, 1000000) id; create unique index on t (id)")
    run_in(machine, "x", "cache", "redis-cli", "set", "only", "in memory")
    before = {each.id for each in machine.docker.containers(machine.labels("x"))}

    machine.playbook("up", feature="y", data_from="x")

    count = "select count(*), sum(id) from t"
    assert sql(machine, "y", count) == sql(machine, "x", count) == "1000000|500000500000"
    assert run_in(machine, "y", "cache", "redis-cli", "get", "only") == "in memory"
    assert {each.id for each in machine.docker.containers(machine.labels("x"))} == before
    sql(machine, "x", "delete from t where id = 1")
    sql(machine, "y", "insert into t values (0)")
    ends = [sql(machine, slug, "select count(*), min(id) from t") for slug in "xy"]
    assert ends == ["999999|2", "1000001|0"]
    assert machine.up("x")["changes"] == machine.up("y")["changes"] == []
    machine.remove("y")
    assert machine.docker.volumes(machine.labels("y")) == {}


def test_a_snapshot_keeps_owners_modes_and_links_and_leaves_shared_volumes_alone(boxes):
    before = sh(boxes, "x", LOOK)
    assert "./file regular file 4750 1234:4321 2" in before
    assert save(boxes, "x", "one")["snapshot"]["volumes"] == ["one", "two"]
    sh(boxes, "x", "chown 0:0 /one; rm /one/twin; touch /one/extra /two/extra; echo later > /common/file")
    restore(boxes, "x", "one")
    assert sh(boxes, "x", LOOK) == before
    assert sh(boxes, "x", "ls /two; cat /common/file") == "later"
    assert boxes.up("x")["changes"] == []

    boxes.up("y", data_from="one")
    assert sh(boxes, "y", LOOK) == before
    assert "not created by" not in boxes.run("docker-compose", "up", "--detach", cwd=boxes.workspace("y")).text
    boxes.remove("y")


def test_a_restore_that_fails_halfway_puts_the_old_volumes_back(boxes):
    save(boxes, "x", "one")
    sh(boxes, "x", "echo old > /two/file")
    before, reader = sh(boxes, "x", LOOK), data_parts.reader
    reads = itertools.count()

    def failing(folder):
        def read(part):
            chunks = reader(folder)(part)
            yield next(chunks)
            if folder.name == "one" and part.key == "one" and next(reads):
                raise WerkmeisterError("The disk failed.")
            yield from chunks

        return read

    with mock.patch.object(data_parts, "reader", failing):
        assert restore(boxes, "x", "one", ok=False)["msg"] == "The disk failed.\nThe data of x is as it was."
    assert (sh(boxes, "x", LOOK), sh(boxes, "x", "cat /two/file; rm /two/file")) == (before, "old")


def test_a_failed_or_killed_fork_leaves_the_source_running_and_can_be_run_again(boxes):
    with mock.patch.object(Data, "_fill", side_effect=WerkmeisterError("The disk failed.")):
        assert "The disk failed." in boxes.up("y", data_from="x", ok=False)["msg"]
    assert states(boxes, "x") == {"box": "healthy"}
    assert killed(lambda: boxes.up("y", data_from="x"), at_call=(Data, "read"))
    boxes.up("y", data_from="x")
    assert sh(boxes, "y", LOOK) == sh(boxes, "x", LOOK)
    boxes.remove("y")


def test_a_restore_of_volumes_that_is_killed_never_leaves_a_mix(boxes):
    def mark(chunks):
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
            return archive.extractfile("data/mark").read().decode().strip()

    def content():
        with boxes.inside() as run:
            data = Data(run, "idle")
            return [mark(data.read(part)) for part in data.parts()]

    boxes.up("idle")
    for text in ("new", "old"):
        sh(boxes, "idle", f"echo {text} | tee /one/mark /two/mark")
        save(boxes, "idle", text)
    boxes.down("idle")
    seen = []
    for step in itertools.count(0, 9):
        was_killed = killed(lambda: restore(boxes, "idle", "new"), at_step=step)
        boxes.module("snapshot", action="recover", feature="idle")
        seen.append(content())
        if not was_killed:
            break
        if seen[-1] != ["old", "old"]:
            restore(boxes, "idle", "old")
    assert (set(map(tuple, seen)), len(seen) > 6) == ({("old", "old"), ("new", "new")}, True)
    assert boxes.docker.containers(boxes.labels("idle")) == []
    boxes.remove("idle")


def test_a_container_that_is_no_service_is_never_copied_under_or_removed(boxes):
    save(boxes, "x", "one")
    (volume,) = (name for name in boxes.docker.volumes(boxes.labels("x")) if name.endswith("two"))
    with boxes.docker.to("use the volume") as sdk:
        config = {"Binds": [f"{volume}:/two"], "NetworkMode": "none"}
        other = sdk.create_container(needs.image("busybox"), "sleep 600", labels=boxes.labels(), host_config=config)
        assert "Remove that container" in restore(boxes, "x", "one", ok=False)["msg"]
        sdk.start(other)
        assert save(boxes, "x", "one", ok=False)["error_kind"] == "refused"
        sdk.remove_container(other, force=True)


def test_a_data_folder_that_another_user_wrote_is_copied_by_docker(boxes):
    sh(boxes, "x", 'cd "$WERKMEISTER_DATA_DIR"; echo text > file; chown 1234:4321 file; chmod 644 file')
    folder = data_folder(boxes, "x", "box")
    before = tree(folder)
    with mock.patch.object(os, "getuid", return_value=os.getuid() + 1):
        assert folders.is_foreign(folder)
    with mock.patch.multiple(folders, is_foreign=lambda _folder: True, pack=None, unpack=None):
        save(boxes, "x", "one")
        sh(boxes, "x", 'rm "$WERKMEISTER_DATA_DIR/file"')
        restore(boxes, "x", "one")
    assert tree(folder) == before
    assert sh(boxes, "x", 'cd "$WERKMEISTER_DATA_DIR"; cat file; rm file') == "text"


def test_a_compose_repos_data_is_forked_and_its_one_shots_run_again_after_a_restore(machine):
    common = {"image": needs.image("busybox"), "volumes": ["files:/files"], "init": True}
    box = {"command": "sleep 3000", "depends_on": {"migrate": {"condition": "service_completed_successfully"}}}
    services = {"migrate": {**common, "command": ["sh", "-c", "echo migrated >> /files/log"]}, "box": common | box}
    volumes = {"files": {"name": "fixed", "labels": {"team": "shop"}}}
    machine.repo("app", files={"compose.yaml": {"services": services, "volumes": volumes}})
    machine.up("x", repos="app")
    sh(machine, "x", "echo saved >> /files/log")
    save(machine, "x", "one")
    assert sh(machine, "x", "cat /files/log; echo later >> /files/log").split() == ["migrated", "saved"]
    assert machine.up("x")["changes"] == []
    restore(machine, "x", "one")
    assert sh(machine, "x", "cat /files/log").split() == ["migrated", "saved", "migrated"]
    assert machine.up("x")["changes"] == []
    machine.up("y", repos="app", data_from="one")
    assert sh(machine, "y", "cat /files/log").split() == ["migrated", "saved", "migrated"]
    assert [each.labels["team"] for each in machine.docker.volumes(machine.labels("y")).values()] == ["shop"]


def test_without_docker_a_save_fails_and_never_passes_for_empty(boxes):
    with mock.patch.dict(boxes.env, DOCKER_HOST=f"unix://{boxes.account}/gone.sock"):
        assert save(boxes, "x", ok=False)["error_kind"] == "unavailable"
        assert boxes.up("y", data_from="x", start=False, ok=False)["error_kind"] == "unavailable"
