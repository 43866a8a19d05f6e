"""What the tests of snapshots share."""

import hashlib
import os
import signal
import sqlite3
import stat
import sys
import warnings
from contextlib import closing, contextmanager
from unittest import mock

from tests.support import audit
from tests.support.machine import process
from werkmeister.base import locks
from werkmeister.base.clock import wait_until
from werkmeister.base.home import Home
from werkmeister.parts.data import store
from werkmeister.records import journal


def save(machine, feature, name=None, **given):
    return machine.module("snapshot", action="save", feature=feature, snapshot=name, **given)


def restore(machine, feature, name, **given):
    return machine.module("snapshot", action="restore", feature=feature, snapshot=name, **given)


def listed(machine, **given):
    return {each["name"]: each for each in machine.module("snapshot", **given)["snapshots"]}


def put(machine, host, text):
    assert machine.get(host, "/data", method="PUT", body=text).text == text


def stored(machine, host):
    return machine.get(host, "/data").text


def changed_since_saved(machine, snapshot, text):
    """The machine, running a feature x whose data was "saved" in the snapshot and is now `text`."""
    machine.repo("app", {"api": process()})
    machine.up("x")
    put(machine, "api.x", "saved")
    save(machine, "x", snapshot)
    put(machine, "api.x", text)
    return machine


def states(machine, feature):
    return {name: service["state"] for name, service in machine.services(feature).items()}


def data_folder(machine, slug, service):
    return machine.home / "features" / slug / "data" / service


def tree(folder):
    """All that a copy must keep of each entry."""
    found = {}
    for path in (folder, *folder.rglob("*")):
        facts = path.lstat()
        content = os.readlink(path) if path.is_symlink() else None
        if stat.S_ISREG(facts.st_mode):
            content = (hashlib.sha256(path.read_bytes()).hexdigest(), facts.st_nlink, int(facts.st_mtime))
        found[str(path.relative_to(folder))] = (facts.st_mode, facts.st_uid, facts.st_gid, content)
    return found


@contextmanager
def half_restored(machine, slug, snapshot, start):
    """Yields what `start` returns, once the restore that it began has deleted the old data and waits for the new."""
    home = Home(machine.home)
    (part,) = store.existing(home, snapshot).parts
    file = store.folder(home, snapshot) / part.file
    # A restore checks the snapshot, opens its journal, and then waits for this lock.
    with locks.held(home, "snapshot", snapshot):
        started = start()
        assert wait_until(lambda: journal.read(home, slug), 60)
        aside = file.rename(machine.account / file.name)
        os.mkfifo(file)
    try:
        with file.open("wb"):
            yield started
    finally:
        aside.replace(file)


_STEPS = {"os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "http.client.send"}


def killed(work, *, at_step=None, at_call=None, watched=False):
    """Run `work` in a child that gets SIGKILL, and say whether it did before it was done.

    A step is anything that changes a file or is sent to Docker. `at_call` is an object and the name of its function.
    """
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child:
        status = os.waitpid(child, 0)[1]
        assert os.WIFSIGNALED(status) or status == 0, "the work failed by itself"
        return os.WIFSIGNALED(status)
    steps = iter(range(sys.maxsize))

    def die(*_arguments, **_options):
        os.kill(os.getpid(), signal.SIGKILL)

    try:
        audit.announce_socket_requests()
        sys.addaudithook(lambda event, _arguments: event in _STEPS and next(steps) == at_step and die())
        if at_call:
            mock.patch.object(*at_call, die).start()
        if not watched:
            mock.patch.object(journal, "watch").start()
        work()
        os._exit(0)
    finally:
        os._exit(1)


def database(path, *texts, mode="DELETE"):
    """An open SQLite file that has gained these rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    connection.executescript(f"PRAGMA journal_mode = {mode}; CREATE TABLE IF NOT EXISTS notes (text)")
    connection.executemany("INSERT INTO notes VALUES (?)", [[text] for text in texts])
    return connection


def rows(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as connection:
        return [text for (text,) in connection.execute("SELECT text FROM notes")]


def archived(machine, slug):
    """The files of a feature in the archive, by their paths in its workspace."""
    entries = sorted(machine.home.glob(f"archive/{slug}-*"))
    return {str(path.relative_to(entry)): path for entry in entries for path in entry.rglob("*") if path.is_file()}
