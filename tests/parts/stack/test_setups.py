import shutil

import pytest

from tests.support.machine import SERVE, container, process

COUNT = {"command": "echo ran >> runs.log"}


def runs(machine):
    return len((machine.workspace("x") / "app" / "runs.log").read_text().split())


@pytest.mark.parametrize("runtime", [process, pytest.param(container, marks=pytest.mark.docker)])
def test_a_setup_service_runs_first_and_again_only_when_its_inputs_change_or_its_data_is_wiped(machine, runtime):
    api = runtime(setup_service="migrate", command=f"test -e runs.log && {SERVE}")
    files = {".gitignore": "runs.log", "migrations/1.sql": "one"}
    machine.repo("app", {"api": api}, files, setup_services={"migrate": {**COUNT, "inputs": ["migrations/**"]}})
    worktree = machine.workspace("x") / "app"
    machine.up("x")
    (worktree / "text.txt").write_text("no input")
    machine.down("x")
    machine.up("x")
    assert runs(machine) == 1
    (worktree / "migrations" / "2.sql").write_text("two")
    assert "restart api" in machine.up("x")["changes"]
    assert runs(machine) == 2
    machine.down("x", remove_volumes=True)
    machine.up("x")
    assert runs(machine) == 3
    shutil.rmtree(machine.home / "features" / "x" / "data")
    machine.up("x")
    assert runs(machine) == 4
    assert machine.up("x")["changes"] == []


def test_a_setup_service_follows_the_lock_files_and_waits_for_its_users_stores(machine):
    setup = {
        "command": 'curl --silent --fail --noproxy "*" "http://$DB_HOST:$DB_PORT/" >/dev/null && echo ran >> runs.log'
    }
    services = {"api": process(setup_service="prepare", depends_on=["db"]), "db": process(type="datastore")}
    machine.repo("app", services, {"Gemfile.lock": "1"}, setup_services={"prepare": setup})
    machine.up("x")
    (machine.workspace("x") / "app" / "Gemfile.lock").write_text("2")
    machine.up("x")
    assert runs(machine) == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"command": "echo bad column; exit 4"},
            "migrate (in x) failed with exit code 4.\nIts last log lines:\n  | bad column",
        ),
        ({"command": "sleep 600", "start_timeout": "1s"}, "migrate (in x) did not finish within 1 s."),
    ],
)
def test_a_failed_setup_service_fails_up_starts_no_user_and_is_tried_again(machine, keys, message):
    machine.repo("app", {"api": process(setup_service="migrate")}, setup_services={"migrate": keys})
    for _run in range(2):
        assert message in machine.up("x", ok=False)["msg"]
    assert {name: each["state"] for name, each in machine.services("x").items()} == {
        "api": "stopped",
        "migrate": "unhealthy",
    }
    assert not [each for each in machine.processes() if "sleep" in each.cmdline()]


def test_workers_health_commands_and_libraries(machine):
    services = {
        "jobs": process(type="worker", command="sleep 0.3; touch ready; sleep 600", health_command="test -e ready"),
        "plain": process(type="worker", command="sleep 600"),
        "tools": {"type": "library", "runtime": "process", "environment": {"IS": "tools"}},
    }
    machine.repo("app", services)
    machine.up("x")
    assert (machine.workspace("x") / "app" / "ready").exists()
    assert {name: (each["state"], each["url"]) for name, each in machine.services("x").items()} == {
        "jobs": ("healthy", None),
        "plain": ("healthy", None),
    }
    assert machine.cli("exec", "x", "tools", "--", "printenv", "IS").out == "tools\n"
