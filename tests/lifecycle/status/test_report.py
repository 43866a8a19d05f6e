import shutil

from tests.support.machine import process


def test_one_unreadable_workspace_is_listed_as_broken_and_hides_no_other(machine):
    machine.repo("app", {"api": process()})
    for name in ("broken", "bare", "whole"):
        machine.up(name, start=False)
    machine.write(machine.workspace("broken") / ".werkmeister" / "workspace.yml", "feature: [")
    (machine.workspace("bare") / ".env").unlink()
    features = machine.status()["features"]
    assert [(each["name"], each["state"], each["has_env"]) for each in features] == [
        ("broken", "broken", True),
        ("bare", "stopped", False),
        ("whole", "stopped", True),
    ]
    assert "workspace.yml, line" in features[0]["error"]
    assert "workspace.yml, line" in machine.cli("status").out
    assert "workspace.yml, line" in machine.up("broken", ok=False)["msg"]
    machine.remove("broken")


def test_an_empty_list_and_a_failed_look_up_never_look_alike(machine):
    assert machine.cli("status", "--query", "features").out == "[]\n"
    machine.write("config.yaml", "paths: 3")
    done = machine.cli("status", "--query", "features", ok=False)
    assert (done.out, "config.yaml, line 1" in done.err) == ("", True)


def test_a_workspace_of_the_earlier_tool_is_listed_and_keeps_its_slot(machine):
    machine.repo("app", {"api": process()})
    machine.write(machine.workspace("old") / ".sandbox" / "workspace.yml", {"feature": "old", "repos": ["app"]})
    machine.write(machine.workspace("old") / ".env", "SANDBOX_SLOT=4\nMINE=1\n")
    assert [(each["name"], each["slot"]) for each in machine.status()["features"]] == [("old", 4)]
    assert machine.up("old", start=False)["slot"] == 4
    assert (machine.workspace("old") / ".env").read_text().endswith("MINE=1\n")
    assert (machine.workspace("old") / ".werkmeister" / "workspace.yml").exists()


def test_a_feature_whose_workspace_was_deleted_is_named_until_it_is_cleaned_up(machine):
    machine.repo("app", {"api": process()})
    machine.up("x")
    assert machine.status()["orphans"] == []
    shutil.rmtree(machine.workspace("x"))
    assert machine.cli("status").out.startswith("x has lost its workspace, and may still run.")
    machine.module("orphans", state="absent")
    assert machine.cli("status").out.startswith("There are no features")
