"""A save or a restore that meets a full disk, Ctrl-C or a reboot."""

import json
import os
import shutil
import sys
from unittest import mock

import pytest

from tests.parts.data.support import (
    changed_since_saved,
    data_folder,
    killed,
    listed,
    restore,
    save,
    states,
    stored,
)
from tests.support import needs
from tests.support.machine import SERVE, process
from werkmeister.parts.data.data import Data

RECOVER = "Run `werkmeister snapshot recover x`"
# The real command, which gets Ctrl-C in each of its first fills: that of the restore, then that of its undoing.
INTERRUPTED = """
import itertools, os, runpy, shutil, signal, sys
from werkmeister.cli import interruptions
from werkmeister.parts.data.data import Data
from werkmeister.records import journal

fill, calls, times = Data.fill, itertools.count(), int(sys.argv.pop(1))
Data.fill = lambda *given: signal.raise_signal(signal.SIGINT) if next(calls) < times else fill(*given)
interruptions._ECHO_SECONDS, journal.watch = 0, lambda *given: None
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_path(shutil.which("werkmeister"), run_name="__main__")
"""


@pytest.fixture(scope="module")
def shop(new_machine_for_module):
    return changed_since_saved(new_machine_for_module(), "one", "old")


def unfinished(machine):
    return machine.status()["features"][0]["unfinished"]


def interrupt(machine, times):
    done = machine.run(sys.executable, "-c", INTERRUPTED, times, "snapshot", "restore", "x", "one", ok=False)
    return done.err


def test_ctrl_c_in_a_restore_says_what_state_it_leaves(shop):
    assert "The restore of the snapshot one was cut short. The data of x is as it was." in interrupt(shop, 1)
    assert (stored(shop, "api.x"), unfinished(shop)) == ("old", None)

    assert f"The restore of the snapshot one is unfinished in x. {RECOVER}" in interrupt(shop, 2)
    assert RECOVER in unfinished(shop)
    shop.cli("snapshot", "recover", "x")
    assert (stored(shop, "api.x"), unfinished(shop)) == ("old", None)


@pytest.mark.parametrize("released", [False, True], ids=["this release", "the first release"])
def test_after_a_reboot_in_a_restore_status_and_doctor_say_what_is_unfinished(shop, released):
    assert killed(lambda: restore(shop, "x", "one"), at_call=(Data, "fill"))
    shop.end_processes()
    said = "x: The restore of the snapshot one is unfinished, so the data may be half replaced."
    if released:
        path = shop.home / "features/x/copying/journal.json"
        written = json.loads(path.read_text())
        path.write_text(json.dumps({key: written[key] for key in ("version", "ran", "wanted", "old", "restored")}))
        said = said.replace("restore of the snapshot one", "copy of its data")
    for command in ("status", "doctor"):
        text = shop.cli(command, ok=None).out
        assert (said in text, RECOVER in text) == (True, True), text
    shop.up("x")
    assert (stored(shop, "api.x"), unfinished(shop)) == ("old", None)


def test_a_copy_that_is_under_way_is_not_called_unfinished(shop):
    seen, keep = [], Data.keep
    with mock.patch.object(Data, "keep", lambda *given: seen.append(unfinished(shop)) or keep(*given)):
        save(shop, "x")
    assert seen == [None]


@pytest.mark.root
@pytest.mark.skipif(sys.platform != "linux", reason="the small disk is a tmpfs")
def test_when_a_save_fills_the_disk_its_copy_goes_and_the_service_comes_back(machine):
    needs.root("mount a small disk")
    settings = {path: path.read_text() for path in machine.home.glob("*.yaml")}
    if machine.run("mount", "-t", "tmpfs", "-o", "size=12m", "small", machine.home, ok=None).code:
        needs.lacking("this machine lets nobody mount a tmpfs")
    try:
        for path, text in settings.items():
            machine.write(path, text)
        needs_room = "head -c 1000000 /dev/urandom > room && rm room || { rm room; exit 1; }"
        machine.repo("app", {"api": process(command=f"{needs_room}; {SERVE}")})
        machine.up("x")
        big, free = data_folder(machine, "x", "api") / "big", shutil.disk_usage(machine.home).free
        # First the copy does not fit. Then it just fits, and leaves the service no room.
        for size in (free * 3 // 4, (free - 500_000) // 2):
            big.write_bytes(os.urandom(size))
            message = save(machine, "x", "one", ok=False)["msg"]
            assert message.endswith("Free some disk space, then run it again.\nNothing was saved."), message
            assert (states(machine, "x"), listed(machine), unfinished(machine)) == ({"api": "healthy"}, {}, None)
    finally:
        machine.end_processes()
        machine.run("umount", "--lazy", machine.home)
