import io
import os
import socket
import tarfile

import pytest

from tests.parts.data.support import tree
from werkmeister.base.errors import WerkmeisterError
from werkmeister.parts.data import folders
from werkmeister.records import data_parts


@pytest.mark.root
def test_a_data_folder_keeps_owners_modes_links_holes_and_empty_folders(tmp_path):
    source, copy = tmp_path / "source", tmp_path / "copy"
    deep = source / ("long" * 40) / "naïve \n name"
    deep.mkdir(parents=True)
    (source / "empty").mkdir(mode=0o700)
    (deep / "file").write_bytes(os.urandom(3_000_001))
    (source / "nothing").touch(mode=0o400)
    (source / "script").write_text("x")
    os.link(source / "script", source / "twin")
    os.mkfifo(source / "pipe")
    for name, target in {"inside": "script", "outside": str(tmp_path), "dangling": "../nowhere"}.items():
        (source / name).symlink_to(target)
    with (source / "sparse").open("wb") as stream:
        stream.write(b"start")
        stream.truncate(32 * 2**20)
    if os.getuid() == 0:
        os.chown(source / "script", 1234, 4321)
        os.lchown(source / "inside", 77, 88)
    (source / "script").chmod(0o4775)
    deep.chmod(0o555)
    source.chmod(0o2770)

    kept = data_parts.keep(data_parts.Part("folder", "api"), folders.pack(source), tmp_path)
    folders.unpack(data_parts.reader(tmp_path)(kept), copy)

    assert tree(copy) == tree(source)
    assert (copy / "sparse").stat().st_blocks * 512 < 2**20
    assert (tmp_path / kept.file).stat().st_blocks * 512 < 8 * 2**20


def test_a_socket_is_left_out(tmp_path, monkeypatch):
    (tmp_path / "source").mkdir()
    monkeypatch.chdir(tmp_path / "source")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("server.sock")
    folders.unpack(folders.pack(tmp_path / "source"), tmp_path / "copy")
    assert list((tmp_path / "copy").iterdir()) == []


@pytest.mark.parametrize(
    "entries",
    [
        [("data/../beside", tarfile.REGTYPE, "")],
        [("beside", tarfile.REGTYPE, "")],
        [("data/up", tarfile.SYMTYPE, ".."), ("data/up/beside", tarfile.REGTYPE, "")],
        [("data/twin", tarfile.LNKTYPE, "data/../mine")],
    ],
)
def test_no_entry_of_a_snapshot_leads_outside_its_data_folder(tmp_path, entries):
    (tmp_path / "mine").write_text("mine")
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, kind, target in [("data", tarfile.DIRTYPE, ""), *entries]:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, target
            archive.addfile(entry)
    with pytest.raises(WerkmeisterError, match="leads outside"):
        folders.unpack(iter([buffer.getvalue()]), tmp_path / "copy")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["copy", "mine"]
    assert (tmp_path / "mine").stat().st_nlink == 1
