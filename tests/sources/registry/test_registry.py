import json

import pytest
import yaml

from tests.support.machine import process

FRAGMENT = ".werkmeister/services.yaml"


def environment(machine, service, **given):
    machine.up("x", start=False, **given)
    stack = json.loads((machine.home / "features" / "x" / "stack.json").read_text())["stack"]
    return stack["units"][service]["environment"]


@pytest.mark.parametrize("name", [FRAGMENT, ".werkmeister/services.yml", ".sandbox/services.yaml"])
def test_a_fragment_is_found_under_each_name_and_the_local_file_is_laid_over_it(machine, name):
    machine.repo(
        "app", files={name: "services: {api: {runtime: process, command: serve, port_offset: 7}}".encode("utf-16")}
    )
    machine.write("services.local.yaml", {"services": {"api": {"environment": {"MINE": "1"}}}})
    env = environment(machine, "api")
    assert (env["PORT"], env["MINE"]) == (str(machine.base_port + 7), "1")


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
