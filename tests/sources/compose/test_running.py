import os
import urllib.request

import pytest

from tests.support import needs

pytestmark = pytest.mark.docker

IDLE = "trap 'exit 0' TERM; sleep 600 & wait"
SITE = 'echo "${WERKMEISTER_FEATURE-original} $SITE" >/tmp/index.html; exec httpd -f -h /tmp'
# The worker reaches both stores by their containers' old names.
WORKER = """\
import os, signal, sys, psycopg, redis
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
owner = os.environ.get("WERKMEISTER_FEATURE", "original")
with psycopg.connect(os.environ["DB"]) as db:
    db.execute("create table if not exists owners (name text); insert into owners values ('%s')" % owner)
redis.Redis(os.environ["CACHE"]).rpush("owners", owner)
open("/tmp/ready", "w")
signal.pause()
"""


def busybox(script, **keys):
    return {"image": needs.image("busybox"), "command": ["sh", "-c", script], "stop_grace_period": "1s", **keys}


def inside(machine, slug, service, *argv):
    return machine.run("docker-compose", "exec", "-T", service, *argv, cwd=machine.workspace(slug)).out.strip()


def test_a_stack_with_fixed_ports_and_names_runs_three_times_beside_the_original(machine):
    fixed = f"shop{os.urandom(4).hex()}"
    web_port, db_port, cache_port = (next(machine.spare_ports) for _each in range(3))
    ready = {"condition": "service_healthy"}
    compose = {
        "name": fixed,
        "services": {
            "web": {
                "build": ".",
                "image": fixed,
                "init": True,
                "container_name": f"{fixed}-web",
                "ports": [f"127.0.0.1:{web_port}:80"],
                "environment": {"SITE": f"http://localhost:{web_port}"},
            },
            "worker": {
                "image": needs.image("debian"),
                "command": "python3 worker.py",
                "volumes": [".:/app"],
                "working_dir": "/app",
                "container_name": f"{fixed}-worker",
                "environment": {"DB": f"postgres://postgres:${{WORD}}@{fixed}-db/postgres", "CACHE": f"{fixed}-cache"},
                "depends_on": {"db": ready, "cache": ready},
                "healthcheck": {"test": "test -e /tmp/ready", "interval": "2s", "retries": 100},
            },
            "db": {
                "image": needs.image("postgres"),
                "container_name": f"{fixed}-db",
                "ports": [f"127.0.0.1:{db_port}:5432"],
                "environment": {"POSTGRES_PASSWORD": "${WORD}"},
                "volumes": ["data:/var/lib/postgresql/data"],
                "healthcheck": {"test": "pg_isready -h 127.0.0.1", "interval": "2s", "retries": 100},
            },
            "cache": {
                "image": needs.image("redis"),
                "container_name": f"{fixed}-cache",
                "ports": [f"127.0.0.1:{cache_port}:6379"],
                "healthcheck": {"test": ["CMD", "redis-cli", "ping"], "interval": "2s", "retries": 100},
            },
        },
        "volumes": {"data": {"name": f"{fixed}-data"}},
        "networks": {"default": {"name": f"{fixed}-net"}},
    }
    files = {
        "compose.yaml": compose,
        "worker.py": WORKER,
        "Dockerfile": f"FROM {needs.image('busybox')}\nLABEL of={fixed}\nCMD {SITE}\n",
    }
    repo = machine.repo("shop", files={**files, ".gitignore": ".env\n", ".env": "WORD=from-dotenv\n"})

    def owners(folder):
        asked = (
            ("db", "psql", "-U", "postgres", "-Atc", "table owners"),
            ("cache", "redis-cli", "lrange", "owners", "0", "9"),
        )
        return [machine.run("docker-compose", "exec", "-T", *argv, cwd=folder).out.strip() for argv in asked]

    def of_the_original():
        containers = machine.docker.containers({"com.docker.compose.project": fixed})
        return sorted((each.id, each.state) for each in containers), machine.docker.get(f"/images/{fixed}/json")["Id"]

    try:
        machine.run("docker-compose", "up", "--detach", "--wait", cwd=repo)
        original = of_the_original()
        printed = machine.cli("up", "x", cwd=repo).out
        for slug in "yz":
            machine.up(slug, repos=["shop"])
        assert f"web.SITE  http://localhost:{web_port}  -> http://web.x.localhost:{machine.http_port}" in printed
        for slug in "xyz":
            services, answer = machine.services(slug), machine.get(f"web.{slug}").text
            assert [each["state"] for each in services.values()] == ["healthy"] * 4
            assert answer.split() == [slug, services["web"]["url"]]
            assert services["db"]["url"] == f"postgres://postgres@127.0.0.1:{services['db']['port']}/postgres"
            assert owners(machine.workspace(slug)) == [slug, slug]
            assert machine.git(machine.workspace(slug) / "shop", "status", "--porcelain") == ""
        assert inside(machine, "x", "worker", "git", "status", "--short", "--branch") == "## x"
        assert machine.up("x")["changes"] == []
        for slug in "xyz":
            machine.remove(slug)
        assert machine.docker.volumes(machine.labels()) == {}
        assert of_the_original() == original
        assert owners(repo) == ["original", "original"]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(f"http://127.0.0.1:{web_port}").read().startswith(b"original ")
        assert machine.git(repo, "status", "--porcelain") == ""
    finally:
        machine.run("docker-compose", "down", "--volumes", "--timeout=1", cwd=repo, ok=None)
        with machine.docker.to("remove the original's image", gone_is_fine=True) as sdk:
            sdk.remove_image(fixed)


def test_one_shot_services_count_as_done_and_a_stopped_server_does_not(machine):
    shared = {"volumes": ["work:/work"]}
    waits = {"migrate": {"condition": "service_completed_successfully"}}
    services = {
        "migrate": busybox("sleep 2; echo run >> /work/log", **shared),
        "hello": busybox("echo hello"),
        "web": busybox(
            f"test -e /work/log || exit 9; httpd -p 80 -h /work; {IDLE}", **shared, ports=["80"], depends_on=waits
        ),
        "idle": busybox(IDLE),
    }
    machine.repo("app", files={"compose.yaml": {"services": services, "volumes": {"work": None}}})
    first, second = machine.up("x", repos=["app"]), machine.up("x")
    for told in (second["services"], machine.services("x").values()):
        assert {each["name"]: (each["state"], each["reason"]) for each in told} == {
            **dict.fromkeys(("migrate", "hello"), ("healthy", "it ran to its end")),
            **dict.fromkeys(("web", "idle"), ("healthy", None)),
        }
    assert second["changes"] == []
    assert "  migrate  healthy  it ran to its end" in first["summary"]
    assert "  hello    healthy  it ran to its end" in second["summary"]
    machine.run("docker-compose", "stop", "web", cwd=machine.workspace("x"))
    assert [change for change in machine.up("x")["changes"] if "start" in change] == ["start web"]
    assert machine.get("web.x", "/log").text == "run\n"
    machine.module("stack", feature="x", state="paused")
    machine.up("x")
    assert machine.services("x")["idle"]["reason"] is None


@pytest.mark.parametrize(
    ("job", "condition", "message"),
    [
        ({"command": "sh -c 'echo no table; exit 3'"}, "completed_successfully", "failed with exit code 3.\n"),
        ({"healthcheck": {"test": ["CMD", "false"]}}, "healthy", "its healthcheck exits with 1"),
    ],
)
def test_a_failed_job_or_health_check_fails_up_before_what_waits_for_it_starts(machine, job, condition, message):
    services = {
        "first": busybox(IDLE) | job,
        "then": busybox(IDLE, depends_on={"first": {"condition": f"service_{condition}"}}),
    }
    fragment = (
        {"compose": None, "services": {"first": {"start_timeout": "3s"}}} if "healthcheck" in job else {"compose": None}
    )
    machine.repo("app", files={"compose.yaml": {"services": services}}, **fragment)
    assert message in machine.up("x", ok=False)["msg"]
    assert machine.services("x")["then"]["state"] == "stopped"


def test_addresses_shared_networks_secrets_and_replicas_work_in_running_containers(machine):
    pinned = {"networks": {"inner": {"ipv4_address": "172.31.250.200"}}, "container_name": "old-name"}
    text = 'a$b "c"\n{{ d }} {site}'
    services = {
        "site": busybox(f"mkdir /www; echo served > /www/index.html; httpd -p 80 -h /www; {IDLE}", **pinned),
        "beside": busybox(IDLE, network_mode="container:old-name"),
        "client": busybox(IDLE, networks=["inner"], secrets=["token"], volumes=[".:/app", "/app/node_modules"]),
        "many": busybox(IDLE, scale=2, networks=["inner"]),
    }
    services["client"]["environment"] = {"SITE": "172.31.250.200", "TEXT": text.replace("$", "$$")}
    compose = {
        "services": services,
        "networks": {"inner": {"ipam": {"config": [{"subnet": "172.31.250.0/24"}]}}},
        "secrets": {"token": {"environment": "TOKEN"}},
    }
    machine.repo("app", files={"compose.yaml": compose, ".env": "TOKEN='t$ken'\n"})
    machine.up("x", repos=["app"])
    script = 'wget -qO- "$SITE"; wget -qO- old-name; cat /run/secrets/token; echo; echo "$TEXT"'
    assert inside(machine, "x", "client", "sh", "-c", script) == f"served\nserved\nt$ken\n{text}"
    assert inside(machine, "x", "beside", "wget", "-qO-", "127.0.0.1") == "served"
    containers = machine.docker.containers(machine.labels())
    assert len(containers) == 5
    assert machine.up("x")["changes"] == []
    machine.module("stack", feature="x", state="restarted", services=["site"])
    assert inside(machine, "x", "beside", "wget", "-qO-", "127.0.0.1") == "served"
    client = next(each for each in containers if each.name.endswith("client"))
    (mask,) = (each["Name"] for each in machine.docker.get(f"/containers/{client.id}/json")["Mounts"] if "Name" in each)
    machine.down("x")
    assert machine.docker.get(f"/volumes/{mask}") is None


def test_an_image_is_built_on_the_features_own_base_and_again_when_that_changes(machine):
    base = f"FROM {needs.image('busybox')}\nENV WORD="
    inline = 'FROM shop-base AS shop-base\nFROM shop-base\nCMD echo "$$WORD" >/tmp/word; httpd -f -h /tmp\n'
    services = {
        "web": {"build": {"dockerfile_inline": inline}, "init": True, "ports": ["80"]},
        "base": {"build": "base", "image": "shop-base", "scale": 0},
    }
    machine.repo("app", files={"compose.yaml": {"services": services}, "base/Dockerfile": f"{base}first"})
    machine.up("x", repos=["app"], start=False)
    assert "has not been built. Bring x up first." in machine.cli("exec", "x", "web", "--", "true", ok=False).err
    machine.up("x")
    assert machine.up("x")["changes"] == []
    (machine.workspace("x") / "app" / "base" / "Dockerfile").write_text(f"{base}second")
    machine.up("x")
    assert machine.get("web.x", "/word").text == "second\n"
    machine.remove("x", force=True)
    assert machine.docker.tags(machine.labels("x")) == []


def test_an_image_that_holds_a_copy_of_the_source_is_built_again_on_restart_and_goes_with_its_feature(machine):
    dockerfile = f'FROM {needs.image("busybox")}\nCOPY text.txt /www/\nCMD ["httpd", "-f", "-h", "/www"]\n'
    compose = {"services": {"web": {"build": ".", "init": True, "ports": ["80"]}}}
    machine.repo("app", files={"compose.yaml": compose, "Dockerfile": dockerfile})
    machine.up("x", repos=["app"])
    (machine.workspace("x") / "app" / "text.txt").write_text("edited")
    machine.module("stack", feature="x", state="restarted")
    assert machine.get("web.x", "/text.txt").text == "edited"
    assert len(machine.docker.tags(machine.labels("x"))) == 1
    machine.remove("x", force=True)
    assert machine.docker.tags(machine.labels("x")) == []
