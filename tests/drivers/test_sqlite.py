import shutil
import threading
from contextlib import closing

import pytest

from tests.parts.data.support import database, rows, tree
from werkmeister.base.errors import WerkmeisterError
from werkmeister.drivers import sqlite


@pytest.fixture
def source(tmp_path):
    return tmp_path / "a checkout?" / "app.db"


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_a_copy_of_a_database_that_is_being_written_has_whole_transactions(source, tmp_path, mode):
    done = threading.Event()

    def write():
        while not done.wait(0.001):
            connection.executescript("BEGIN; " + "INSERT INTO notes VALUES (zeroblob(3000)); " * 10 + "COMMIT")

    with closing(database(source, *"0123456789", mode=mode)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        (writer := threading.Thread(target=write)).start()
        try:
            counts = [len(rows(sqlite.copy(source, tmp_path)[0])) for _copy in range(10)]
        finally:
            done.set()
            writer.join()
    assert {count % 10 for count in counts} == {0}
    assert counts[0] >= 10


@pytest.mark.parametrize("endings", [None, ("", "-wal"), ("", "-wal", "-shm")], ids=["closed", "no shm", "crashed"])
def test_a_database_at_rest_is_copied_whole_and_nothing_beside_it_changes(source, tmp_path, endings):
    source.parent.mkdir()
    with closing(database(live := tmp_path / "live.db", "kept", mode="WAL")):
        for ending in endings or ():
            shutil.copy(f"{live}{ending}", f"{source}{ending}")
    if not endings:
        shutil.copy(live, source)
    before = tree(source.parent)
    assert rows(sqlite.copy(source, tmp_path)[0]) == ["kept"]
    assert tree(source.parent) == before


def test_a_database_that_stays_locked_is_an_error(source, tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "_LOCK_PATIENCE", 0.01)
    with closing(database(source, "kept")) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        with pytest.raises(WerkmeisterError, match="keeps it locked"):
            sqlite.copy(source, tmp_path)
