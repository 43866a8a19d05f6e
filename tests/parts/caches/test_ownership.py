"""What containers write, when Werkmeister is run by somebody other than root."""

import os
import pwd
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.parts.caches.test_installs import MONOREPO, greeter, in_node_image, repo
from tests.support import needs
from tests.support.machine import Machine, container

pytestmark = pytest.mark.docker


@pytest.fixture
def open_machine():
    """pytest's own folders are closed to other users."""
    root = Path(tempfile.mkdtemp(prefix="werkmeister-user-"))
    machine = Machine(root).with_docker()
    yield machine
    machine.close()
    shutil.rmtree(root)


def hand_to_a_user(machine):
    """The uid, and how to run the command as it. Root's Python may be in root's home, so the system's is used."""
    if os.getuid():
        return os.getuid(), lambda *arguments: machine.cli(*arguments)
    user, root = pwd.getpwnam("nobody"), machine.account.parent
    python = Path(f"/usr/bin/python{sys.version_info.major}.{sys.version_info.minor}")
    if not python.exists():
        needs.lacking(f"{python} is not installed")
    subprocess.run([python, "-m", "venv", "--without-pip", root / "python"], check=True)
    (packages,) = root.glob("python/lib/*/site-packages")
    (packages / "ours.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})\n")
    subprocess.run(["chown", "-hR", f"{user.pw_uid}:{user.pw_gid}", root], check=True)
    docker_group = os.stat(machine.env["DOCKER_HOST"].removeprefix("unix://")).st_gid
    folders = [folder for folder in machine.env["PATH"].split(os.pathsep) if not folder.startswith("/root")]
    env = {"PATH": os.pathsep.join(folders), "USER": user.pw_name, "LOGNAME": user.pw_name}
    options = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [docker_group], "env": env}
    return user.pw_uid, lambda *words: machine.run(root / "python/bin/python", "-m", "werkmeister", *words, **options)


def test_files_that_containers_write_into_a_worktree_belong_to_the_user(open_machine, source):
    machine = open_machine
    command = f"mkdir -p built && touch built/file && {greeter('pnpm', 'packages/web')}"
    repo(machine, source, "pnpm", in_node_image(source, command=command), MONOREPO)
    uid, werkmeister = hand_to_a_user(machine)
    werkmeister("up", "x")
    worktree = machine.workspace("x") / "app"
    assert (worktree / "built/file").exists()
    assert (worktree / "packages/ui/node_modules/greeting/index.js").exists()
    assert {path.lstat().st_uid for path in machine.home.rglob("*")} == {uid}
    owners = werkmeister("exec", "x", "web", "--", "find", "/werkmeister/caches/pnpm", "-printf", r"%U\n").out.split()
    assert set(owners) == {str(uid)}


def test_a_cache_is_handed_to_the_images_own_user_even_after_its_volume_was_deleted(machine):
    cache = {"path": "/gems", "env": {"DATA": "/gems"}}
    files = {"Dockerfile": f"FROM {needs.image('debian')}\nUSER nobody\n"}
    service = container(image=None, dockerfile="Dockerfile", caches=["gems"])
    machine.repo("app", {"api": service}, files, caches={"gems": cache})
    for _round in range(2):
        machine.up("x")
        assert machine.get("api.x", "/data", method="PUT", body="written").text == "written"
        machine.down("x")
        with machine.docker.to("delete the cache") as sdk:
            sdk.remove_volume(machine.status()["caches"][0]["location"])
