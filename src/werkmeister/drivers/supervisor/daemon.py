"""The home's one supervisord."""

from __future__ import annotations

import os
import resource
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from werkmeister.base import files, unix_http
from werkmeister.base.clock import wait_until
from werkmeister.base.commands import Command, output
from werkmeister.base.environment import Environment
from werkmeister.base.errors import UnavailableError, WerkmeisterError, attempting
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.drivers.supervisor import groups

TEMPLATE = "roles/stack/templates/supervisord.conf.j2"
_OPEN_FILES = 10240
"""The most that macOS always grants."""


class NotRunningError(UnavailableError):
    """Nothing listens on supervisord's socket."""


def folder(home: Home) -> Path:
    return home.path / "supervisor"


def _post(home: Home, request: str) -> bytes:
    try:
        status, body = unix_http.request(
            home.socket("supervisor"), "POST", "/RPC2", request.encode(), content_type="text/xml"
        )
    except (FileNotFoundError, ConnectionError) as error:
        raise NotRunningError("supervisord is not running. Bring a feature up to start it.") from error
    except OSError as error:
        raise UnavailableError(f"Could not ask supervisord: {error}. See {home.path}/logs/supervisord.log.") from error
    if status != 200:
        raise UnavailableError(f"supervisord answered {status}. See {home.path}/logs/supervisord.log.")
    return body


def call(home: Home, method: str, *arguments: Any, fine: tuple[str, ...] = ()) -> Any:
    """Call the XML-RPC interface. The faults named in `fine` give None."""
    import xmlrpc.client

    try:
        return xmlrpc.client.loads(_post(home, xmlrpc.client.dumps(arguments, f"supervisor.{method}")))[0][0]
    except xmlrpc.client.Fault as fault:
        if fault.faultString.startswith(fine):
            return None
        raise WerkmeisterError(f"supervisord refused {method}: {fault.faultString}") from fault


def describe(home: Home, name: str) -> dict[str, str]:
    """A program's row in supervisor; empty if it has none.

    Every `up` and `status` asks this, and the answer is one flat struct, so it does without the
    xmlrpc package, whose import takes longer than the rest of an unchanged run's questions.
    """
    import re

    request = (
        "<methodCall><methodName>supervisor.getProcessInfo</methodName>"
        f"<params><param><value><string>{name}</string></value></param></params></methodCall>"
    )
    try:
        answer = _post(home, request).decode(errors="replace")
    except NotRunningError:
        return {}
    return {} if "<fault>" in answer else dict(re.findall(r"<name>(\w+)</name>\s*<value><\w+>([^<]*)<", answer))


def is_running(home: Home) -> bool:
    try:
        return b"RUNNING" in _post(home, "<methodCall><methodName>supervisor.getState</methodName></methodCall>")
    except NotRunningError:
        return False


def _config(home: Home) -> str:
    return str(home.short / "supervisor" / "supervisord.conf")


def _end_previous(home: Home) -> None:
    """End a supervisord that is on its way out or has lost its socket. Two would restart each other's programs."""
    import psutil

    with suppress(ValueError, psutil.Error):
        process = psutil.Process(int(files.read_text(home.path / "run" / "supervisord.pid") or ""))
        if _config(home) in process.cmdline():
            process.terminate()
            if not wait_until(lambda: process.status() == psutil.STATUS_ZOMBIE, 3 * groups.GRACE):
                process.kill()


def _allow_more_open_files() -> None:
    """Each program costs supervisord three, so the usual 1,024 would not do for a hundred features."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def write_config(run: Run) -> None:
    run.render(folder(run.home) / "supervisord.conf", TEMPLATE, {"home": run.home.short})


def ensure(env: Environment, home: Home) -> None:
    """Start supervisord unless it runs. The caller holds the supervisor lock."""
    home.create_run_folder()
    if is_running(home):
        return
    orphans = [conf.stem for conf in (folder(home) / "programs").glob("*.conf") if groups.members(home, conf.stem)]
    _end_previous(home)
    with attempting("prepare supervisord's folders"):
        (home.path / "logs").mkdir(mode=0o700, exist_ok=True)
        (home.path / "run" / "supervisor.sock").unlink(missing_ok=True)
    _allow_more_open_files()
    bare = {"PATH": os.defpath, "HOME": str(env.account)}
    argv = [sys.executable, "-EP", "-X", "utf8", "-m", "supervisor.supervisord", "-c", _config(home)]
    output(Command(argv, bare, home.path), "start supervisord", timeout=60)
    if not wait_until(lambda: is_running(home), 30):
        raise UnavailableError(f"supervisord did not start:\n{files.tail(home.path / 'logs' / 'supervisord.log', 10)}")
    # What outlived a killed supervisord is started again, so that it is looked after once more.
    for name in orphans:
        call(home, "startProcess", name, False, fine=("BAD_NAME", "ALREADY_STARTED"))


def stop_if_idle(run: Run) -> None:
    with run.lock("supervisor"):
        idle = not any((folder(run.home) / "programs").glob("*.conf"))
        if idle and is_running(run.home) and run.will("stop supervisord"):
            call(run.home, "shutdown")
            wait_until(lambda: not (run.home.path / "run" / "supervisord.pid").exists(), 10)
