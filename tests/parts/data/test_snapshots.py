"""Snapshots of data folders, with no Docker."""

import errno
import itertools
import json
import shutil
from unittest import mock

import pytest

from tests.parts.data.support import data_folder, killed, listed, put, restore, save, states, stored, tree
from tests.support.machine import SERVE, process
from werkmeister.base.clock import wait_until
from werkmeister.drivers.supervisor import programs
from werkmeister.parts.data import folders
from werkmeister.parts.data.data import Data
from werkmeister.records import data_parts

pytestmark = pytest.mark.usefixtures("fresh")


@pytest.fixture(scope="module")
def shop(new_machine_for_module):
    """`store` holds the data, `api` needs it and has a setup service, and `web` has nothing to do with either."""
    machine = new_machine_for_module()
    services = {
        "store": process(command=f'test ! -e "$WERKMEISTER_DATA_DIR/poison" && {SERVE}'),
        "api": process(depends_on=["store"], setup_service="migrate"),
        "web": process(),
    }
    migrate = {"runtime": "process", "command": 'echo ran >> "$WERKMEISTER_WORKSPACE/setups"', "depends_on": ["store"]}
    machine.repo("app", services, setup_services={"migrate": migrate})
    return machine


@pytest.fixture
def fresh(shop):
    shop.up("x", repos="app")
    put(shop, "store.x", "saved")
    yield
    shutil.rmtree(shop.home / "snapshots", ignore_errors=True)


def setups(machine, slug):
    return (machine.workspace(slug) / "setups").read_text().count("ran")


def births(machine):
    return {name: machine.get(f"{name}.x").json["birth"] for name in ("store", "api", "web")}


def test_a_save_stops_only_writers_and_a_restore_runs_setup_services_again(shop):
    before, ran = births(shop), setups(shop, "x")
    assert save(shop, "x", "one")["snapshot"]["folders"] == ["store"]
    assert [name for name, birth in births(shop).items() if birth != before[name]] == ["store", "api"]
    assert setups(shop, "x") == ran

    put(shop, "store.x", "later")
    put(shop, "web.x", "not in the snapshot")
    assert restore(shop, "x", "one")["changed"]
    assert (stored(shop, "store.x"), stored(shop, "web.x")) == ("saved", "nothing")
    assert setups(shop, "x") == ran + 1
    assert shop.up("x")["changes"] == []


def test_a_snapshot_is_taken_while_no_writer_runs(shop):
    seen, pack = [], folders.pack
    with mock.patch.object(folders, "pack", lambda path: seen.append(shop.get("store.x").status) or pack(path)):
        save(shop, "x")
    assert seen == [503]


def test_a_failed_save_brings_back_exactly_what_ran_and_keeps_the_earlier_snapshot(shop):
    save(shop, "x", "one")
    earlier = tree(shop.home / "snapshots")
    with shop.inside() as run:
        programs.halt(run.home, "x.api")
    with mock.patch.object(data_parts, "write_sparse", side_effect=OSError(errno.ENOSPC, "No space left on device")):
        message = save(shop, "x", "one", ok=False)["msg"]
    assert "Free some disk space" in message
    assert message.endswith("Nothing was saved.")
    assert states(shop, "x") == {"store": "healthy", "api": "stopped", "web": "healthy"}
    assert tree(shop.home / "snapshots") == earlier


def test_a_killed_save_brings_back_what_ran_with_no_further_command(shop):
    assert killed(lambda: save(shop, "x", "one"), at_call=(data_parts, "write_sparse"), watched=True)
    assert wait_until(lambda: not (shop.home / "features" / "x" / "copying").exists(), 120)
    assert set(states(shop, "x").values()) == {"healthy"}
    assert listed(shop) == {}


def test_a_restore_that_fails_leaves_the_old_data_in_place(shop):
    poison = data_folder(shop, "x", "store") / "poison"
    with shop.inside() as run:
        programs.halt(run.home, "x.store")
    poison.touch()
    save(shop, "x", "poisoned")
    poison.unlink()
    shop.up("x")
    put(shop, "store.x", "old")

    message = restore(shop, "x", "poisoned", ok=False)["msg"]
    assert message.startswith("store (in x) exited")
    assert message.endswith("The data of x is as it was.")
    assert stored(shop, "store.x") == "old"
    assert shop.up("x")["changes"] == []


def test_up_undoes_a_killed_restore(shop):
    save(shop, "x", "one")
    put(shop, "store.x", "old")
    assert killed(lambda: restore(shop, "x", "one"), at_call=(Data, "fill"))
    assert not data_folder(shop, "x", "store").exists()
    assert "undo an unfinished copy of x's data" in shop.module("sandbox_plan", feature="x", check=True)["changes"]
    shop.up("x")
    assert stored(shop, "store.x") == "old"
    assert shop.up("x")["changes"] == []


def test_data_that_was_deleted_after_a_killed_restore_stays_deleted(shop):
    save(shop, "x", "one")
    assert killed(lambda: restore(shop, "x", "one"), at_call=(Data, "fill"))
    shop.down("x", remove_volumes=True)
    shop.up("x")
    assert stored(shop, "store.x") == "nothing"


def test_a_damaged_snapshot_is_refused_before_anything_stops(shop):
    save(shop, "x", "one")
    (part,) = (shop.home / "snapshots" / "one").glob("*.tar")
    part.write_bytes(part.read_bytes().replace(b"saved", b"SAVED"))
    before = births(shop)
    result = restore(shop, "x", "one", ok=False)
    assert f"{part}, the copy of the data folder of store, is damaged" in result["msg"]
    assert not result["changed"]
    assert births(shop) == before


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace('"version": 1', '"version": 3'), "saved by a newer Werkmeister"),
        (lambda text: text.replace('"key": "store"', '"key": "../store"'), "is damaged"),
        (lambda text: text.replace('"file": "', '"file": "../'), "is damaged"),
        (lambda text: text.replace('"size": ', '"size": 1'), "missing or cut short"),
        (lambda text: text[:40], "is damaged"),
        (lambda text: "[]", "is damaged"),
    ],
)
def test_an_unreadable_snapshot_is_listed_as_broken_and_hides_no_other(shop, edit, message):
    if not (kept := shop.account / "kept").exists():
        shutil.move(save(shop, "x")["snapshot"]["path"], kept)
    for name in ("good", "bad"):
        shutil.copytree(kept, shop.home / "snapshots" / name)
    manifest = shop.home / "snapshots" / "bad" / "snapshot.json"
    manifest.write_text(edit(manifest.read_text()))
    found = listed(shop)
    assert (found["good"]["error"], found["good"]["feature"]) == (None, "x")
    assert message in found["bad"]["error"]
    assert message in restore(shop, "x", "bad", ok=False)["msg"]
    assert shop.module("snapshot", action="delete", snapshot="bad")["changed"]
    assert list(listed(shop)) == ["good"]


@pytest.mark.parametrize("action", ["save", "restore", "delete"])
def test_a_snapshots_name_cannot_lead_outside_its_folder(shop, action):
    before = shop.files()
    for name in ("..", ".", "../features", str(shop.repos), "a/b", "a\n", "-a", "a" * 101, True, 1.5):
        result = shop.module("snapshot", action=action, feature="x", snapshot=name, ok=False)
        assert (result["error_kind"], "snapshot's name" in result["msg"]) == ("input", True)
    assert shop.files() == before


def test_check_mode_writes_and_stops_nothing(shop):
    save(shop, "x", "one")
    before = shop.files(), births(shop)
    for action in ("save", "restore", "delete"):
        result = shop.module("snapshot", action=action, feature="x", snapshot="one", check=True)
        assert result["changes"] == [f"{action} the snapshot one"]
        assert result["summary"][0].startswith("A run would")
    planned = shop.module("sandbox_plan", feature="new", data_from="x", check=True)
    assert "copy the data of the feature x" in planned["changes"]
    assert (shop.files(), births(shop)) == before


def test_data_from_seeds_only_a_feature_with_no_data_and_is_never_remembered(shop):
    shop.up("y", data_from="x")
    assert (stored(shop, "store.y"), setups(shop, "y")) == ("saved", 1)
    put(shop, "store.y", "mine")
    assert stored(shop, "store.x") == "saved"

    again = shop.up("y", data_from="x")
    assert (again["changes"], stored(shop, "store.y")) == ([], "mine")
    assert "y already has data" in again["remarks"][0]

    shop.down("y", remove_volumes=True)
    shop.up("y")
    assert stored(shop, "store.y") == "nothing"
    assert "which has no data yet" in shop.up("z", data_from="y", ok=False)["msg"]
    assert "y has no data to save" in save(shop, "y", ok=False)["msg"]
    shop.up("y", data_from="x")
    assert stored(shop, "store.y") == "saved"
    shop.remove("y")


def test_an_unknown_source_fails_the_plan_before_anything_changes(shop):
    save(shop, "x", "x")
    save(shop, "x", "seeded")
    shop.repo("other", {"blog": process()})
    before = shop.files()
    for given, message in {
        "seded": 'neither a feature nor a snapshot. Did you mean "seeded"?',
        "../seeded": "neither a feature nor a snapshot",
        "feature:seeded": "neither a feature nor a snapshot",
        "x": 'Write "feature:x" or "snapshot:x"',
        True: "Put it in quotes",
    }.items():
        result = shop.up("new", repos="app", data_from=given, ok=False)
        assert (result["error_kind"], message in result["msg"]) == ("input", True), result["msg"]
    assert "the feature itself" in shop.up("x", data_from="feature:x", ok=False)["msg"]
    assert "new has none of those services" in shop.up("new", repos="other", data_from="seeded", ok=False)["msg"]
    assert shop.files() == before
    shutil.rmtree(shop.repos / "other")


def test_a_snapshot_outlives_its_feature(shop):
    shop.up("gone", repos="app", data_from="x", start=False)
    save(shop, "gone", "kept")
    shop.remove("gone")
    assert shop.module("orphans", state="absent")["orphans"] == []
    assert list(listed(shop, feature="gone")) == ["kept"]
    assert save(shop, "x", "kept", ok=False)["error_kind"] == "refused"
    put(shop, "store.x", "later")
    restore(shop, "x", "kept")
    assert stored(shop, "store.x") == "saved"
    assert save(shop, "x", "kept", force=True)["snapshot"]["feature"] == "x"
    assert len(list((shop.home / "snapshots" / "kept").iterdir())) == 2


def test_a_save_or_restore_that_is_killed_at_any_step_leaves_old_or_new_and_never_a_mix(shop):
    shop.up("idle", repos="app", start=False)
    places = [data_folder(shop, "idle", service) / name for service in ("store", "web") for name in "ab"]

    def write(text):
        for path in places:
            shop.write(path, text)

    def settled():
        shop.module("snapshot", action="recover", feature="idle")
        (text,) = {path.read_text() for path in places}
        return text

    def restored():
        write("other")
        restore(shop, "idle", "one")
        return settled()

    write("new")
    save(shop, "idle", "one")
    for action, outcome, before, after in ((restore, settled, "old", "new"), (save, restored, "new", "old")):
        seen = set()
        for step in itertools.count():
            write("old")
            was_killed = killed(lambda action=action: action(shop, "idle", "one"), at_step=step)
            seen |= {outcome()}
            if not was_killed:
                break
        assert (seen, step > 10) == ({before, after}, True)
    shop.remove("idle")


def test_the_commands_and_the_playbook(shop):
    inside = {"cwd": shop.workspace("x")}
    assert shop.cli("snapshot", "save", "1.10", **inside).out.startswith("Saved the data of x as the snapshot 1.10 (")
    assert [each["name"] for each in json.loads(shop.cli("snapshot", "list", "--json").out)["snapshots"]] == ["1.10"]
    put(shop, "store.x", "later")
    assert shop.cli("snapshot", "restore", "x", "1.1", ok=False).code == 2
    assert "x now has the data of the snapshot 1.10" in shop.cli("snapshot", "restore", "x", "1.10").out
    assert stored(shop, "store.x") == "saved"
    assert shop.playbook("snapshot", werkmeister_snapshot_action="delete", werkmeister_snapshot="1.10").changed == 1
    assert not shop.module("snapshot", action="delete", snapshot="1.10")["changed"]
    assert shop.cli("snapshot", "list").out.startswith("There are no snapshots")
