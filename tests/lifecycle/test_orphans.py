import shutil

import pytest

from tests.support.machine import container, process


@pytest.mark.docker
def test_clean_shows_orphans_first_and_never_proposes_a_live_features_volume_or_a_shared_one(machine):
    repo = machine.repo("app", {"api": container(extra_volumes=["own:/own", "^common:/common"]), "web": process()})
    for name in ("gone", "live"):
        machine.up(name)
    machine.down("live")
    shutil.rmtree(machine.workspace("gone"))

    asked = machine.cli("clean")
    assert "Add --yes" in asked.err
    assert {line.split()[1] for line in asked.out.splitlines()[1:]} >= {
        "container",
        "network",
        "volume",
        "slot",
        "process",
    }
    assert "live" not in asked.out
    assert "common" not in asked.out
    assert len(machine.docker.volumes(machine.labels())) == 3

    done = machine.playbook("clean").out
    assert done.index("gone: volume") < done.index("Remove the orphans that were shown")
    assert sorted(name.rpartition("-")[2] for name in machine.docker.volumes(machine.labels())) == [
        "common",
        "live_own",
    ]
    assert machine.get("api.gone").status == 404
    assert len(machine.git(repo, "worktree", "list").splitlines()) == 2
    assert machine.cli("clean", "--yes").out == "There are no orphans.\n"


def test_a_feature_is_no_orphan_when_its_file_is_broken_or_the_root_has_changed(machine):
    machine.repo("app", {"api": process()})
    for name in ("broken", "moved"):
        machine.up(name, start=False)
    machine.write(machine.workspace("broken") / ".werkmeister" / "workspace.yml", "[")
    machine.write("config.yaml", {"paths": {"workspaces_root": "elsewhere"}})
    assert machine.module("orphans")["orphans"] == []
    assert [feature["name"] for feature in machine.status()["features"]] == ["broken", "moved"]
