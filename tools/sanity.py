"""Run `ansible-test sanity` on the collection as it is installed."""

from __future__ import annotations

import ast
import importlib.metadata
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tools import CHECKOUT, dist

_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
# ansible-test would download a script that puts pip into its environments, unless its cache has one.
# This one needs only our own pip and the package index.
_GET_PIP = """\
import subprocess, sys
subprocess.run([{python!r}, "-m", "pip", "--python", sys.executable, "install", "-q", "pip=={version}"], check=True)
"""


def _prepare(home: Path) -> None:
    from ansible_test._internal.host_configs import NativePythonConfig
    from ansible_test._internal.python_requirements import get_venv_packages

    version = get_venv_packages(NativePythonConfig(version=_PYTHON))["pip"]
    # It also drops the environment, so pip's settings, such as a mirror or a certificate, go in by file.
    listed = subprocess.run([sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True, check=True)
    pairs = (line.split("=", 1) for line in listed.stdout.splitlines() if line.startswith(("global.", ":env:.")))
    settings = {key.partition(".")[2]: ast.literal_eval(value) for key, value in pairs}
    settings |= {"compile": "false", "quiet": "1"}
    script = _GET_PIP.format(python=sys.executable, version=version)
    written = {
        f".ansible/test/cache/get_pip_{version.replace('.', '_')}.py": script,
        ".pip/pip.conf": "[global]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items()),
    }
    for name, text in written.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)


def main() -> int:
    # ansible-test keeps a virtual environment per check below $HOME.
    home = CHECKOUT / ".tools" / "sanity"
    _prepare(home)
    with tempfile.TemporaryDirectory() as root:
        collection = dist.stage(Path(root), dist.wheel(Path(root)))
        # It wants one list of exceptions per release of ansible-core, and ours is the same for all.
        release = ".".join(importlib.metadata.version("ansible-core").split(".")[:2])
        exceptions = collection / "tests" / "sanity" / "ignore.txt"
        exceptions.rename(exceptions.with_name(f"ignore-{release}.txt"))
        argv = [str(Path(sys.executable).with_name("ansible-test")), "sanity", "--local", "--python", _PYTHON]
        env = os.environ | {"HOME": str(home)}
        return subprocess.run([*argv, *sys.argv[1:]], cwd=collection, env=env, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
