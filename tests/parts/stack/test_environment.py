import json

import pytest

from tests.support import needs
from tests.support.machine import container, process

AS_TYPED = {
    "JSON": '{"a": {"b": [1, "two"]}}',
    "QUOTES": 'it\'s "quoted" `and` \\ \\n # not a comment ',
    "LINES": "-----BEGIN-----\n  two\n\n-----END-----\n",
    "DOLLARS": "$HOME ${api} $$ $(id)",
    "PERCENT": "p%40ss %(here)s 100%",
    "TEMPLATES": "{{ lookup('pipe', 'id') }} {% raw %} {{api}} {# x #}",
    "NUMBERS": "1e3",
    "UNICODE": "Grüße 日本 \u2028 😀",
    "EMPTY": "",
}


@pytest.mark.parametrize("runtime", [process, pytest.param(container, marks=pytest.mark.docker)])
def test_values_and_secrets_arrive_as_typed_and_no_placeholder_does(machine, runtime):
    hidden = {f"SECRET_{key}": f"{value}{{api}}" for key, value in AS_TYPED.items()}
    machine.write(
        "secrets.env", "".join(f"{key}={json.dumps(value, ensure_ascii=False)}\n" for key, value in hidden.items())
    )
    written = {**AS_TYPED, "SELF": "{api} {api.public_url} {feature} {slot} \\{api} {{local_domain}}"}
    machine.repo("app", {"api": runtime(environment=written, secrets=list(hidden))})
    machine.cli("up", "Feat/X")
    env = machine.get("api.feat-x").json["env"]
    assert {key: env[key] for key in (*AS_TYPED, *hidden)} == AS_TYPED | hidden
    address = "api:3000" if runtime is container else f"127.0.0.1:{machine.base_port + 1}"
    assert env["SELF"] == f"{address} http://api.feat-x.localhost:{machine.http_port} feat-x 1 {{api}} localhost"
    assert not any(
        "SECRET_JSON=" in path.read_text() for path in machine.workspace("feat-x").glob("*.*") if path.is_file()
    )


@pytest.mark.parametrize("runtime", [process, pytest.param(container, marks=pytest.mark.docker)])
def test_a_services_own_secret_wins_and_a_changed_one_restarts_only_its_user(machine, runtime):
    machine.repo("app", {name: runtime(secrets=["TOKEN"]) for name in ("my-api", "web")})
    machine.write("secrets.env", "TOKEN=shared\nexport MY_API__TOKEN='own'\nOTHER=unasked\n")
    machine.up("x")
    assert [machine.get(f"{name}.x").json["env"]["TOKEN"] for name in ("my-api", "web")] == ["own", "shared"]
    assert "OTHER" not in machine.get("web.x").json["env"]
    machine.write("secrets.env", "TOKEN=rotated\nMY_API__TOKEN=own\n")
    assert [change for change in machine.up("x")["changes"] if "start" in change] == ["restart web"]
    assert machine.get("web.x").json["env"]["TOKEN"] == "rotated"


def test_each_service_is_told_where_the_others_are(machine):
    services = {
        "web": process(environment={"PORT": "3000"}),
        "db": process(type="datastore", health_endpoint="postgres", url="postgres://shop:pw@{host}:{port}/shop"),
        "jobs": process(type="worker"),
        "search": {"baseline_upstream": "https://search.example.com/v1"},
    }
    machine.repo("app", services)
    result = machine.up("x", start=False)
    env = json.loads(machine.cli("env", "x", "web", "--json").out)
    assert env["PORT"] == str(machine.base_port + 1)
    assert env["DATABASE_URL"] == env["DB_URL"] == f"postgres://shop:pw@127.0.0.1:{machine.base_port + 2}/shop"
    assert (env["SEARCH_URL"], env["SEARCH_HOST"], env["SEARCH_PORT"]) == (
        "https://search.example.com/v1",
        "search.example.com",
        "443",
    )
    assert env["SEARCH_PUBLIC_URL"] == f"http://search.x.localhost:{machine.http_port}"
    assert (env["SANDBOX_FEATURE"], env["WERKMEISTER_SLOT"], env["SERVICES"]) == ("x", "1", "web,db,jobs")
    assert not {"JOBS_URL", "DB_PUBLIC_URL", "REDIS_URL"} & env.keys()
    assert "pw" not in result["services"][1]["url"]


def test_the_workspaces_file_wins_over_the_environment(machine):
    machine.repo("app", {"api": process(environment={"LEVEL": "info"})})
    for name in ("x", "y"):
        machine.up(name, start=False)
    path = machine.workspace("x") / ".werkmeister" / "workspace.yml"
    path.write_text(path.read_text() + "env_vars: [LEVEL=debug]\n")
    machine.cli("up", cwd=machine.workspace("x") / "app", env={"WERKMEISTER_FEATURE": "y", "LEVEL": "shell"})
    assert machine.get("api.x").json["env"]["LEVEL"] == "debug"
    assert machine.services("y")["api"]["state"] == "stopped"


def test_a_real_redis_runs_as_a_process_with_its_own_data(machine):
    command = f'exec {needs.program("redis-server")} --port $PORT --dir "$WERKMEISTER_DATA_DIR" --appendonly yes'
    machine.repo("app", {"cache": process(type="datastore", command=command, health_endpoint="redis")})

    def redis(feature, words):
        return machine.cli("exec", feature, "--", "sh", "-c", f'redis-cli -u "$REDIS_URL" {words}').out.strip()

    for name in ("x", "y"):
        machine.up(name)
    redis("x", "set key value")
    machine.down("x")
    machine.up("x")
    assert (redis("x", "get key"), redis("y", "get key")) == ("value", "")
