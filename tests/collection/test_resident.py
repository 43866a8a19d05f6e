"""The one Python in which a playbook's modules run on the controller."""

import signal
from contextlib import suppress

import psutil
import pytest

from tests.support.machine import process
from tests.support.needs import CHECKOUT
from werkmeister.base.clock import wait_until

NEVER_HEALTHY = process(command="touch $WERKMEISTER_DATA_DIR/begun; exec sleep 600", start_timeout="9m")
PLAN = {"werkmeister.sandbox.sandbox_plan": {"feature": "x"}}


def residents(playbook):
    found = set()
    with suppress(psutil.Error):
        for child in psutil.Process(playbook.pid).children(recursive=True):
            if child.ppid() not in {each.pid for each in found} and "resident import serve" in " ".join(
                child.cmdline()
            ):
                found.add(child)
    return found


def has_ended(resident):
    with suppress(psutil.NoSuchProcess):
        return resident.status() == psutil.STATUS_ZOMBIE
    return True


def waiting_up(machine):
    machine.repo("app", {"api": NEVER_HEALTHY})
    playbook = machine.spawn("ansible-playbook", "up.yml", "-e", "feature=x", cwd=CHECKOUT)
    assert wait_until(lambda: any(machine.home.rglob("begun")), 120)
    return playbook


def play(machine, tasks, *flags, hosts="localhost"):
    path = machine.write(machine.account / "play.yml", [{"hosts": hosts, "gather_facts": False, "tasks": tasks}])
    return machine.run("ansible-playbook", path, *flags, cwd=CHECKOUT)


def test_all_tasks_of_a_playbook_share_one_python_which_ends_with_it(machine):
    machine.repo("app", {"api": process()})
    playbook, seen = machine.spawn("ansible-playbook", "up.yml", "-e", "feature=x", cwd=CHECKOUT), set()
    assert wait_until(lambda: seen.update(residents(playbook)) or playbook.poll() is not None, 120)
    assert (playbook.communicate()[1], playbook.returncode, len(seen)) == ("", 0, 1)
    assert wait_until(lambda: has_ended(*seen), 60)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ending_the_playbook_ends_the_module_at_work(machine, number):
    playbook = waiting_up(machine)
    (resident,) = residents(playbook)
    playbook.send_signal(number)
    playbook.communicate()
    assert wait_until(lambda: has_ended(resident), 60)
    assert "stop api" in machine.down("x")["changes"]


def test_a_module_that_is_killed_fails_its_task_with_the_fix(machine):
    playbook = waiting_up(machine)
    residents(playbook).pop().kill()
    assert "The process that ran stack was ended. Run it again." in playbook.communicate()[0]
    assert playbook.returncode == 2


def test_the_task_after_one_that_timed_out_runs(machine):
    machine.repo("app", {"api": NEVER_HEALTHY})
    machine.up("x", start=False)
    stack = {"werkmeister.sandbox.stack": {"feature": "x"}, "timeout": 2, "ignore_errors": True}
    done = play(machine, [PLAN, stack, {"werkmeister.sandbox.stack": {"feature": "x", "state": "stopped"}}])
    assert "ignored=1" in done.out
    assert machine.services("x")["api"]["state"] == "stopped"


def test_one_tasks_environment_does_not_reach_the_next(machine):
    machine.repo("app", {"api": process()})
    other = machine.account / "other"
    reserve = [{"werkmeister.sandbox.port_slot": {"feature": name}} for name in ("there", "here")]
    play(machine, [PLAN, reserve[0] | {"environment": {"WERKMEISTER_HOME": str(other)}}, reserve[1]])
    ledgers = [(home / "state" / "slots.json").read_text() for home in (other, machine.home)]
    assert [('"there"' in text, '"here"' in text) for text in ledgers] == [(True, False), (False, True)]


def test_two_hosts_that_are_this_machine_each_get_their_own_answer(machine):
    machine.repo("app", {"api": process()})
    plan = {"werkmeister.sandbox.sandbox_plan": {"feature": "{{ inventory_hostname }}"}, "register": "plan"}
    check = {"assert": {"that": "plan.feature == inventory_hostname"}}
    assert play(machine, [plan, check], "-i", "one,two", "-c", "local", hosts="all").out.count("ok=2") == 2
