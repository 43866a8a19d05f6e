"""Finding the Python in which a host runs the engine."""

from __future__ import annotations

import base64
import hashlib
import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from werkmeister.base import event_file
from werkmeister.base.environment import Environment
from werkmeister.base.errors import UnavailableError, WerkmeisterError
from werkmeister.base.release import __version__

from . import wheels

# Each is tried for real, since a name on PATH can be a version manager's broken shim.
_PYTHONS = (
    "/usr/bin/python3",
    "python3",
    *(f"python3.{minor}" for minor in range(14, 10, -1)),
    "/opt/homebrew/bin/python3",
    "/usr/local/bin/python3",
)
# The script travels as base64, since the account's login shell, which may be fish, reads this line first.
_FIND = """\
for python in {pythons}; do
  "$python" -c "import sys, venv; sys.exit(sys.version_info < (3, 11))" 2>/dev/null &&
    exec "$python" -E -c "import base64, sys; exec(base64.b64decode(sys.argv.pop(1)))" {script} {request}
done
echo; echo null
"""
_NO_PYTHON = (
    "This host has no Python 3.11 or later. Run the bootstrap playbook on it, which installs one from the "
    "system's packages, or install one yourself and name it in the host's ansible_python_interpreter."
)


@dataclass(frozen=True)
class Python:
    path: str
    change: str | None = None
    """What was done to get it, or would be in check mode."""


def _preflight(action: Any, pythons: list[str], request: dict[str, Any]) -> dict[str, Any]:
    script = base64.b64encode(Path(__file__).with_name("preflight.py").read_bytes()).decode()
    finder = _FIND.format(pythons=shlex.join(pythons), script=script, request=shlex.quote(json.dumps(request)))
    result = action._low_level_execute_command(f"{action._compute_environment_string()} sh -c {shlex.quote(finder)}")
    try:
        reply: dict[str, Any] | None = json.loads(result["stdout"].strip().splitlines()[-1])
    except (ValueError, IndexError) as error:
        raise WerkmeisterError(f"Could not prepare the host: {result['stderr'] or result['stdout']}") from error
    if reply is None:
        raise UnavailableError(_NO_PYTHON)
    if "error" in reply:
        raise UnavailableError(reply["error"])
    return reply


def prepare(action: Any, task_vars: dict[str, Any], home: str | None, *, is_here: bool) -> Python:
    """`is_here` says that the host is the controller, as the same user."""

    def variable(name: str) -> Any:
        return action._templar.template(task_vars.get(name))

    wheel = wheels.content()
    known = wheels.requirements(wheel)
    asked = variable("werkmeister_dashboard")
    # Bootstrap makes a machine that a person works at. Any other playbook installs only what it needs itself.
    wants_all = "__werkmeister_is_bootstrap" in task_vars if asked is None else boolean(asked, strict=False)
    request = {
        "home": home,
        "version": f"{__version__}-{hashlib.sha256(wheel).hexdigest()[:12]}",
        "check": wheels.for_looking(known[-1]) if action._task.check_mode else None,
        "known": known,
        "choices": known[:1] if wants_all else known,
    }
    named = sys.executable if is_here else variable("ansible_python_interpreter")
    pythons = [*([str(named)] if named and not str(named).startswith("auto") else []), *_PYTHONS]
    reply = _preflight(action, pythons, request)
    if "needs" in reply:
        event_file.append(Environment.of_process(), "progress", message="install Werkmeister")
        shell = action._connection._shell
        folder = shell.tmpdir or action._make_tmp_path()
        sent = {name: shell.join_path(folder, f"{name}.zip") for name in reply["needs"]}
        for name, path in sent.items():
            action._transfer_data(path, wheel if name == "wheel" else wheels.pip())
        action._fixup_perms2((folder, *sent.values()))
        reply = _preflight(action, pythons, {**request, "sent": sent})
    return Python(reply["python"], reply.get("change"))
