import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

from tests.support.machine import process
from tests.support.processes import have_ended
from werkmeister.base import locks
from werkmeister.base.clock import wait_until
from werkmeister.base.environment import Environment
from werkmeister.base.errors import InputError, RefusedError, WerkmeisterError
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.lifecycle import operations, worker
from werkmeister.lifecycle.request import Request, Verb
from werkmeister.sources import secret_commands

PATIENCE = 120


def perform(machine, operation, heard=None, **variables):
    env = Environment(machine.env | variables, machine.account)
    run = Run(Home(machine.home), env, check=True)
    if heard is not None:
        run = replace(run, listener=lambda _kind, text: heard.append(text))
    return worker.perform(run, operation, threading.Event())


def prepare(name):
    return operations.Converge(Request(Verb.UP, name, {}, start=False))


def test_two_operations_run_at_once_each_in_its_own_environment_and_with_no_ansible(machine, tmp_path):
    machine.write(tmp_path / "ansible/__init__.py", "raise SystemExit('Ansible was started')\n")
    machine.env["PYTHONPATH"] = str(tmp_path)
    assert "Ansible was started" in machine.run("ansible-playbook", "--version", ok=False).err
    machine.repo("app", {"api": process(secrets=["TOKEN"])})
    machine.write("services.local.yaml", {"secret_commands": {"TOKEN": "echo token-of-$CALLER"}})
    heard = []
    with ThreadPoolExecutor() as threads:
        with locks.held(Home(machine.home), "feature", "slow"):
            slow = threads.submit(perform, machine, prepare("slow"), heard, CALLER="slow")
            assert wait_until(lambda: any("wait for another run" in text for text in heard), PATIENCE)
            assert perform(machine, prepare("quick"), CALLER="quick").changed
            assert not slow.done()
        assert slow.result().summary[0].startswith("slow is prepared")
    for name in ("slow", "quick"):
        assert secret_commands.kept(Home(machine.home), name).popitem()[1] == f"token-of-{name}"


def test_an_error_keeps_its_kind(machine):
    machine.repo("app", {"api": process()})
    machine.up("x", start=False)
    (machine.workspace("x") / "app/text.txt").write_text("not committed")
    with pytest.raises(RefusedError, match="uncommitted changes"):
        perform(machine, operations.Converge(Request(Verb.REMOVE, "x")))
    with pytest.raises(InputError, match='no snapshot "none"'):
        perform(machine, operations.RestoreSnapshot("x", "none"))


def test_a_worker_that_dies_is_an_error_with_its_last_words(machine, tmp_path):
    machine.write(tmp_path / "werkmeister/__init__.py", "raise SystemExit('half installed')\n")
    with pytest.raises(WerkmeisterError, match=r"ended unexpectedly.*\nhalf installed"):
        perform(machine, operations.Repair(), PYTHONPATH=str(tmp_path))


def test_an_interrupted_process_ends_the_programs_of_all_its_threads(machine):
    script = """
import os, signal
from werkmeister.base import child_processes, clock, commands
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    clock.in_parallel(commands.capture, [commands.Command(["sleep", "987"], os.environ)] * 2)
except KeyboardInterrupt:
    child_processes.exit_interrupted()
"""
    started = psutil.Process((python := machine.spawn(sys.executable, "-c", script)).pid)
    assert wait_until(lambda: [each.name() for each in started.children()] == ["sleep"] * 2, PATIENCE)
    programs = started.children()
    python.send_signal(signal.SIGINT)
    python.communicate(timeout=PATIENCE)
    assert python.returncode == 130
    assert wait_until(lambda: have_ended(programs), PATIENCE)
