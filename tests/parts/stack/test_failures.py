"""A start that fails says why."""

import pytest

from tests.support import needs
from tests.support.machine import BIN, container, process


@pytest.mark.docker
def test_a_failed_build_shows_what_its_step_printed_and_leaves_no_container(machine):
    step = "echo THE-$((6*7))-REASON >&2; false"
    files = {"Dockerfile": f"FROM {needs.image('busybox')}\nRUN {step} {machine.http_port}\n"}
    machine.repo("app", {"api": container(image=None, dockerfile="Dockerfile")}, files)
    message = machine.up("x", ok=False)["msg"]
    assert "THE-42-REASON" in message
    assert "level=warning" not in message
    commands = [each["Command"] for each in machine.docker.get("/containers/json", all="1")]
    assert not [command for command in commands if f"{step} {machine.http_port}" in command]


def test_an_error_above_a_long_usage_text_is_shown(machine):
    job = {"runtime": "process", "command": "seq 100 110; echo 'npm error out of sync'; seq 200 240; exit 1"}
    machine.repo("app", {"api": process(setup_service="install")}, setup_services={"install": job})
    shown = [line.removeprefix("  | ") for line in machine.up("x", ok=False)["msg"].splitlines()[2:]]
    assert shown == ["npm error out of sync", *map(str, range(200, 205)), "...", *map(str, range(226, 241))]


def test_an_error_shows_no_line_of_an_earlier_start(machine):
    machine.repo("app", {"api": process(command="cat text.txt; echo; exit 1")})
    assert "| original" in machine.up("x", ok=False)["msg"]
    machine.down("x")
    (machine.workspace("x") / "app" / "text.txt").write_text("newer")
    message = machine.up("x", ok=False)["msg"]
    assert ("| newer" in message, "original" in message) == (True, False)
    assert "original" in machine.cli("logs", "x").out


def test_a_missing_health_path_is_not_blamed_on_slowness(machine):
    serve = 'exec "$WERKMEISTER_PYTHON" -m http.server --bind "$HOST" "$PORT"'
    machine.repo("app", {"api": process(command=serve, health_endpoint="/health", start_timeout="8s")})
    assert "GET /health answers 404. Correct health_endpoint." in machine.up("x", ok=False)["msg"]


@pytest.mark.docker
def test_a_container_that_is_killed_points_to_its_memory_limit(machine):
    machine.repo("app", {"api": container(command="sleep 1; exit 137")})
    assert "code 137 before it was healthy. It was killed, usually for its memory" in machine.up("x", ok=False)["msg"]


@pytest.mark.docker
def test_a_compose_that_had_to_be_installed_is_there_for_people_too(machine):
    tools = machine.account / "tools"
    tools.mkdir()
    for name in ("git", "sh", "ip"):
        (tools / name).symlink_to(needs.program(name))
    machine.env["PATH"] = f"{BIN}:{needs.conda_forge('caddy')}:{tools}"
    machine.repo("app", {"api": container()})
    assert "install Docker Compose from conda-forge" in machine.up("x")["changes"]
    listed = machine.cli("exec", "x", "--", "docker-compose", "ps", "-q").out
    assert listed.strip() == machine.docker.containers(machine.labels("x"))[0].id
    assert machine.up("x")["changes"] == []
