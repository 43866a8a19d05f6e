import re

import pytest

from tests.support.machine import container, process
from werkmeister.model.stack import Unit
from werkmeister.parts.agent import testing

SHOW = 'echo "$DATABASE_URL $REDIS_URL"'


def printed(machine, slug):
    """The context's part on tests, and the first command in it."""
    text = (machine.workspace(slug) / ".werkmeister/sandbox-context.md").read_text()
    part = text.partition("## Running tests")[2].partition("\n## ")[0]
    return part, re.search(r"^    (.+)", part, re.MULTILINE)[1]


def test_the_context_says_how_to_run_the_tests_with_this_slots_stores(new_machine):
    machine = new_machine(home_name="my home")
    stores = {name: process(type="datastore", url=f"{name}://{{host}}:{{port}}/0") for name in ("postgres", "redis")}
    machine.repo(
        "app",
        {"api": process(test=f"{SHOW}; sh exit.sh"), "web": process(test="true"), **stores},
        {"exit.sh": 'exit "${1:-0}"'},
    )
    for name in ("other", "feat/X"):
        result = machine.up(name, start=False)
    ports = {service["name"]: service["port"] for service in result["services"]}
    urls = [f"{name}://127.0.0.1:{ports[name]}/0" for name in stores]
    part, command = printed(machine, "feat-x")
    assert f"DATABASE_URL={urls[0]}\n    REDIS_URL={urls[1]}\n" in part
    bare = {"WERKMEISTER_HOME": "", "PATH": "/usr/bin:/bin", "DATABASE_URL": "postgres://production"}
    assert machine.run("sh", "-c", command, env=bare).out.split() == urls
    assert machine.run("sh", "-c", f"{command} -- 5", ok=False).code == 5

    both = machine.cli("test", "--", "6", cwd=machine.workspace("feat-x") / "app", ok=False)
    assert (both.code, both.err.splitlines()[-1]) == (6, "api failed (6), web passed")
    none = machine.cli("test", "other", "redis", ok=False)
    assert (none.code, "No test command is known for redis." in none.err) == (2, True)


@pytest.mark.docker
def test_the_printed_test_command_works_where_dependencies_live_only_in_a_volume(machine):
    install = {"command": "echo 'echo from the volume; exit 4' > node_modules/runner"}
    api = container(node_modules_volume=True, setup_service="install", test="sh node_modules/runner")
    machine.repo("app", {"api": api}, {".gitignore": "node_modules\n"}, setup_services={"install": install})
    machine.up("x")
    assert not (machine.workspace("x") / "app/node_modules/runner").exists()
    for _state in ("running", "down"):
        done = machine.run("sh", "-c", printed(machine, "x")[1], ok=False)
        assert (done.code, done.out) == (4, "from the volume\n"), done.err
        machine.down("x")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"api/package.json": '{"scripts": {"test": "x"}}', "pnpm-lock.yaml": ""}, "cd api && pnpm test"),
        ({"api/package.json": '{"scripts": {}}'}, None),
        ({"api/pyproject.toml": "[tool.pytest]", "api/uv.lock": ""}, "cd api && uv run pytest"),
        ({"api/Makefile": "test: build", "api/go.mod": ""}, "cd api && make test"),
    ],
)
def test_a_service_with_no_test_key_gets_its_tools_usual_command(tmp_path, files, expected):
    (tmp_path / "api").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert testing.script(Unit("api", "service", "api", "process", str(tmp_path), "app", "api", "serve")) == expected
