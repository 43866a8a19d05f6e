"""An install of Werkmeister whose code is replaced in place, as an upgrade does. It uses this Python's libraries."""

import io
import shlex
import shutil
import site
import subprocess
import sys
import tarfile

from tests.support import needs
from tests.support.needs import CHECKOUT

_FOLDERS = ("src", "collections", "playbooks", "roles", "inventory", "examples/demo")
_FILES = ("ansible.cfg", "up.yml")
_PROGRAMS = {"werkmeister": "werkmeister", "ansible-playbook": "ansible playbook"}


class Install:
    """It comes first on the machine's PATH."""

    def __init__(self, machine, commit):
        self.machine, folder = machine, machine.account.with_name("install")
        self.code, self.python = folder / "code", folder / "bin" / "python"
        git = ["git", "-c", "safe.directory=*", "-C", CHECKOUT]
        archive = subprocess.check_output([*git, "archive", needs.commit(commit), *_FOLDERS, *_FILES])
        with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
            # The archive is this project's own, and Python before 3.11.4 has no `filter` argument.
            opened.extraction_filter = lambda member, _path: member
            opened.extractall(self.code)

        machine.run(sys.executable, "-m", "venv", "--without-pip", folder)
        (packages,) = folder.glob("lib/*/site-packages")
        # Python reads no .pth file in a folder that is listed this way, so the checkout's code stays out of reach.
        paths = [self.code / "src", self.code / "collections", *site.getsitepackages()]
        machine.write(packages / "werkmeister.pth", "".join(f"{path}\n" for path in paths))
        for name, module in _PROGRAMS.items():
            script = f'#!/bin/sh\nexec {shlex.quote(str(self.python))} -P -m {module} "$@"\n'
            machine.write(folder / "bin" / name, script).chmod(0o755)
        machine.add_to_path(folder / "bin")

    def upgrade(self):
        shutil.rmtree(self.code)
        for name in _FOLDERS:
            shutil.copytree(CHECKOUT / name, self.code / name, symlinks=True)
        for name in _FILES:
            shutil.copy(CHECKOUT / name, self.code / name)

    def can_import(self, module):
        return self.machine.run(self.python, "-P", "-c", f"import {module}", ok=None).code == 0

    def up_by_playbook(self, feature):
        return self.machine.run("ansible-playbook", "up.yml", "-e", f"feature={feature}", cwd=self.code)
