import json

import pytest
import yaml

from tests.support.machine import process

FRAGMENT = ".werkmeister/services.yaml"
CLEAN = """\
services:
  api:
    runtime: process
    command: serve
    port_offset: 7
    depends_on: [db]
    environment:
      DEBUG: no
      MODE: 0755
      QUERY: a=b
  db:
    type: datastore
    runtime: process
    command: store
"""
AS_LIST = (
    CLEAN.replace("DEBUG: no", "- DEBUG=no").replace("MODE: 0755", "- MODE=0755").replace("QUERY: a=b", "- QUERY=a=b")
)


def environment(machine, service, **given):
    machine.up("x", start=False, **given)
    stack = json.loads((machine.home / "features" / "x" / "stack.json").read_text())["stack"]
    return stack["units"][service]["environment"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (FRAGMENT, CLEAN),
        (FRAGMENT, CLEAN.encode("utf-8-sig")),
        (FRAGMENT, CLEAN.encode("utf-16")),
        (FRAGMENT, CLEAN.replace("\n", "\r\n")),
        (FRAGMENT, CLEAN.replace(": 7", ': "7"')),
        (FRAGMENT, AS_LIST),
        (FRAGMENT, CLEAN.replace("[db]", "db")),
        (FRAGMENT, CLEAN.replace("[db]", "{db: {condition: service_healthy}}")),
        (
            FRAGMENT,
            "---\nx-host: &host {runtime: Process}\n" + CLEAN.replace("runtime: process", "<<: *host") + "---\n",
        ),
        (".werkmeister/services.yml", CLEAN),
        (".sandbox/services.yaml", CLEAN),
    ],
    ids=["clean", "bom", "utf16", "crlf", "quoted", "list", "one", "compose", "anchors", "yml", "older"],
)
def test_files_read_the_same_however_they_were_saved(machine, name, content):
    machine.repo("app", files={name: content})
    env = environment(machine, "api")
    assert {key: env[key] for key in ("PORT", "DEBUG", "MODE", "QUERY", "DB_URL")} == {
        "PORT": str(machine.base_port + 7),
        "DEBUG": "no",
        "MODE": "0755",
        "QUERY": "a=b",
        "DB_URL": f"tcp://127.0.0.1:{machine.base_port + 1}",
    }


def test_sync_writes_what_the_fragments_add_up_to_and_follows_them(machine):
    repo = machine.repo("app", {"api": process(path="apps/api")})
    machine.repo("off", {"hidden": process()})
    machine.write("services.local.yaml", {"disabled_fragments": ["off"]})
    assert "  app: api" in machine.cli("registry", "sync").out.splitlines()
    written = yaml.safe_load((machine.home / "services.yaml").read_text())
    assert written == {"version": 1, "services": {"api": process(path="apps/api", repo="app")}}
    machine.commit(repo, {FRAGMENT: {"services": {"renamed": process()}}})
    machine.up("x", start=False)
    assert list(yaml.safe_load((machine.home / "services.yaml").read_text())["services"]) == ["renamed"]


def test_an_edit_of_the_generated_registry_is_kept_aside(machine):
    machine.repo("app", {"api": process()})
    machine.module("registry")
    path = machine.home / "services.yaml"
    path.write_text(path.read_text() + "# mine\n")
    assert "move the edit to services.local.yaml" in machine.module("registry")["remarks"][0]
    assert ["# mine" in each.read_text() for each in sorted(machine.home.glob("services.yaml*"))] == [False, True]


def test_a_hand_written_registry_is_used_and_left_alone(machine):
    machine.repo("app")
    machine.repo("unlisted", {"other": process()})
    text = (
        "services:\n  api:\n    path: {{repos_root}}/app/apps/api  # here\n    runtime: process\n    command: serve\n"
    )
    path = machine.write("services.yaml", text + "    dev_links: [a]\nrepo: {anything: 1}\n")
    before = path.read_text()
    result = machine.up("x", start=False)
    assert ([service["name"] for service in result["services"]], result["remarks"]) == (["api"], [])
    assert (machine.workspace("x") / "app" / "server.py").exists()
    assert not machine.module("registry")["changed"]
    assert path.read_text() == before


def test_local_overrides_merge_maps_replace_lists_and_take_values_back(machine):
    api = process(environment={"KEPT": "1", "CHANGED": "1"}, depends_on=["db"], port_offset=5)
    machine.repo("app", {"api": api, "db": process(), "mail": process(), "dropped": process()})
    local = {"environment": {"CHANGED": "2"}, "depends_on": ["mail"], "port_offset": None}
    machine.write("services.local.yaml", {"services": {"api": local, "dropped": None}})
    env = environment(machine, "api", services="api")
    assert (env["KEPT"], env["CHANGED"], env["PORT"]) == ("1", "2", str(machine.base_port + 1))
    assert ("MAIL_URL" in env, "DB_URL" in env) == (True, False)
    assert "not a service" in machine.up("x", services="dropped", ok=False)["msg"]


def test_an_archetype_gives_defaults_that_the_service_overrides(machine):
    services = {"api": {"archetype": "echo", "environment": {"B": "own"}}}
    machine.repo("app", services, archetypes={"echo": process(environment={"A": "default", "B": "default"})})
    env = environment(machine, "api")
    assert (env["A"], env["B"]) == ("default", "own")


def test_unknown_keys_archetypes_and_near_misses_are_warnings_with_the_nearest_name(machine):
    api = process(helth_command="x", archetype="nod", environment={"DB": "{postgress.url}", "TEXT": "{name}"})
    machine.repo("app", {"api": api, "postgres": process()}, archetypes={"node": {}})
    remarks = machine.up("x", start=False)["remarks"]
    assert [remark.rpartition("Did you mean ")[2] for remark in remarks] == [
        '"health_command"?',
        '"node"?',
        "{postgres.url}?",
    ]
    assert all("services.yaml, line " in remark for remark in remarks)


def test_a_broken_fragment_stops_only_the_features_that_use_it(machine):
    machine.repo("app", {"api": process()})
    machine.repo("broken", files={FRAGMENT: "services: ["})
    assert "That repo is left out." in machine.up("x", repos="app", start=False)["remarks"][0]
    assert "broken/.werkmeister/services.yaml" in machine.module("registry", ok=False)["msg"]
    assert "broken/.werkmeister/services.yaml" in machine.up("y", ok=False)["msg"]


def test_a_fragment_that_is_not_committed_yet_is_used(machine):
    machine.write(machine.repo("app") / FRAGMENT, {"services": {"api": process()}})
    assert machine.up("x", start=False)["services"][0]["name"] == "api"


def test_the_older_variables_name_the_config_and_the_repos(machine):
    elsewhere = machine.repo("app", {"api": process()}).parent.rename(machine.account / "code")
    config = machine.write(
        machine.account / "old" / "sandbox.yaml", {"ingress": {"local_domain": "test", "http_port": machine.http_port}}
    )
    del machine.env["WERKMEISTER_HOME"]
    machine.env |= {"SANDBOX_CONFIG_FILE": str(config), "SANDBOX_REPOS_ROOT": str(elsewhere)}
    result = machine.up("x", start=False)
    assert result["services"][0]["url"] == f"http://api.x.test:{machine.http_port}"
    assert result["workspace"] == str(config.parent / "workspaces" / "x")
