"""Which caches and install steps a feature's services get."""

import json
import re
import subprocess
from unittest import mock

import pytest

from tests.support import needs
from tests.support.machine import process
from werkmeister.lifecycle.plan import Plan
from werkmeister.lifecycle.request import Request, Verb

NPM = {"package.json": "{}", "package-lock.json": "{}"}
GEMS = {"gems": {"path": "/gems", "detect": "Gemfile", "env": {"BUNDLE_PATH": "/gems/bundle"}}}


def planned(machine, feature="x", **given):
    with machine.inside(check=True) as run:
        plan = Plan(run, Request(Verb.UP, feature, given))
        return plan.sandbox.selection, plan.stack


def caches(machine):
    return {name: sorted(service.caches) for name, service in planned(machine)[0].everything.items()}


def test_a_service_gets_each_cache_detected_in_its_folder_or_a_parent_plus_its_archetypes(machine):
    services = {
        "api": process(path="services/api", archetype="jvm"),
        "other": process(path="./tools/other/"),
        "db": {"type": "datastore", "image": "redis", "command": "redis-server"},
        "built": {"dockerfile": "Dockerfile"},
    }
    files = {"turbo.json": "", "services/go.work": "", "services/api/Cargo.toml": "", "services/api/deep/pom.xml": ""}
    machine.repo("app", services, files, archetypes={"jvm": {"caches": ["gradle"]}})
    machine.write(machine.repos / "requirements.txt", "")
    assert caches(machine) == {"api": ["cargo", "go", "gradle", "turbo"], "other": ["turbo"], "db": [], "built": []}


def test_a_services_own_caches_replace_both_and_an_empty_list_opts_out(machine):
    services = {"own": process(archetype="jvm", caches=["pip"]), "none": process(archetype="jvm", caches=[])}
    machine.repo("app", services, {"go.mod": ""}, archetypes={"jvm": {"caches": ["gradle"]}})
    assert caches(machine) == {"own": ["pip"], "none": []}


def test_a_setup_service_gets_the_union(machine):
    services = {
        "a": process(path="a", setup_service="both"),
        "b": process(caches=["pip"], depends_on=["both"]),
        "c": process(caches=[], setup_service="alone"),
    }
    setups = {name: {"command": "true"} for name in ("both", "alone")}
    machine.repo("app", services, {"a/go.mod": "", "turbo.json": ""}, setup_services=setups)
    assert (caches(machine)["both"], caches(machine)["alone"]) == (["go", "pip", "turbo"], [])


def test_the_plan_is_the_same_before_the_worktree_exists_as_after(machine):
    library = machine.repo("library", files={"go.mod": ""})
    files = {
        "package.json": json.dumps({"workspaces": ["apps/**", "!apps/old"], "packageManager": "yarn@4.1.0+sha1.ab"}),
        "yarn.lock": "__metadata:\n  version: 8\n",
        ".yarnrc.yml": "nodeLinker: node-modules\n",
        **{f"apps/{name}/package.json": "{}" for name in ("web", "old", "deep/[ü] x")},
        "apps/web/requirements-dev.txt": "",
        ".gitignore": "Cargo.toml\nnode_modules\n",
        ".worktreeinclude": "Cargo.toml\n",
    }
    web = {"command": "true", "path": "apps/web", "node_modules_volume": True}
    repo = machine.repo("app", {"web": web, "lib": process(path="vendor", install=False)}, files)
    machine.git(repo, "submodule", "add", "--quiet", str(library), "vendor")
    machine.commit(repo)
    machine.write(repo / "Cargo.toml", "")
    machine.write(repo / "pom.xml", "only in the user's checkout")
    selection, before = planned(machine)
    assert selection.services["web"].caches == ["npm", "yarn", "pip", "cargo"]
    assert "go" in selection.services["lib"].caches
    assert before.units["web"].environment["WERKMEISTER_YARN"] == "@yarnpkg/cli-dist@4.1.0"
    targets = {each["target"] for each in before.units["web"].container["volumes"] if "node_m" in each["target"]}
    assert targets == {f"/app/{folder}node_modules" for folder in ("", "apps/web/", "apps/deep/[ü] x/")}
    machine.up("x", start=False)
    machine.write(machine.workspace("x") / "app/apps/web/node_modules/dep/package.json", "{}")
    with mock.patch.object(subprocess, "Popen", side_effect=AssertionError("a repeated plan starts no program")):
        assert planned(machine)[1] == before


def test_check_mode_shows_the_caches_and_the_install_on_a_new_machine_and_writes_nothing(machine):
    machine.repo("app", {"web": process()}, NPM)
    before = machine.files()
    changes = machine.module("sandbox_plan", feature="x", check=True)["changes"]
    assert {f"create {machine.home}/caches/npm", "run web-npm-install"} <= set(changes)
    assert machine.files() == before


@pytest.mark.parametrize(
    ("files", "command", "requirement"),
    [
        (NPM, "npm ci", "npm@1"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm install --frozen-lockfile", "pnpm@8"),
        ({**NPM, "pnpm-lock.yaml": "lockfileVersion: '9.0'"}, "pnpm install", "pnpm@10"),
        ({"pnpm-lock.yaml": "", "package.json": '\ufeff{"packageManager": "pnpm@11.2.0"}'}, "pnpm i", "pnpm@11.2.0"),
        ({"yarn.lock": "# yarn lockfile v1", "package.json": "broken"}, "yarn install --frozen-lockfile", "yarn@1"),
        ({"yarn.lock": "__metadata:\r\n  version: 6\r\n"}, "yarn install --immutable", "@yarnpkg/cli-dist@3"),
        ({"bun.lockb": "", "yarn.lock": ""}, "bun install", "bun@1"),
        ({"bun.lock": "", "yarn.lock": "", "package.json": '{"packageManager": "yarn@1.2.3"}'}, "yarn i", "yarn@1.2.3"),
        ({"uv.lock": "", "pyproject.toml": ""}, "uv sync --frozen", "uv"),
    ],
)
def test_the_lock_file_picks_the_package_manager(machine, files, command, requirement):
    machine.repo("app", {"web": process()}, {"package.json": "{}", **files})
    (step,) = planned(machine)[0].setups.values()
    assert f"\n{command}" in step.command
    assert list(step.environment.values()) == [requirement]


def test_the_install_runs_unasked_only_for_a_service_that_does_not_see_to_it_itself(machine):
    services = {
        "plain": process(command="npm run install-hooks && npm run dev"),
        "sibling": process(path="sub"),
        "own-lock": process(path="own"),
        "off": process(install=False),
        "own-command": process(command="npm --prefix web ci && npm start"),
        "own-setup": process(setup_service="prepare"),
        "own-image": {"dockerfile": "Dockerfile", "command": "npm start"},
        "asked": process(install=True, setup_service="migrate"),
    }
    services = {name: {**entry, "type": "worker"} for name, entry in services.items()}
    setups = {name: {"command": "true"} for name in ("prepare", "migrate")}
    machine.repo("app", services, NPM | {f"own/{name}": "{}" for name in NPM}, setup_services=setups)
    selection, stack = planned(machine)
    steps = {name: [other for other in unit.needs if "install" in other] for name, unit in stack.units.items()}
    assert {name: found for name, found in steps.items() if found} == {
        **dict.fromkeys(("plain", "sibling", "asked", "migrate"), ["plain-npm-install"]),  # noqa: RUF024 - only read
        "own-lock": ["own-lock-npm-install"],
    }
    assert selection.setups["own-lock-npm-install"].path == "own"
    assert planned(machine, standalone=True, services="plain")[0].setups == {}


@pytest.mark.parametrize(
    ("keys", "is_installed"),
    [
        ({"command": "gunicorn app:app"}, True),
        ({"command": ".venv/bin/python app.py"}, True),
        ({"command": "pip install -r requirements.txt && flask run"}, False),
        ({"command": "python3.12 -m pip --quiet install -e . && flask run"}, False),
        ({"command": "poetry run flask run"}, False),
        ({"command": ". venv/bin/activate && flask run"}, False),
        ({"command": "venv/bin/flask run"}, False),
        ({"command": "flask run", "dockerfile": "Dockerfile"}, False),
        ({"command": "flask run", "install": False}, False),
    ],
)
def test_requirements_are_installed_unless_the_service_has_an_environment_of_its_own(machine, keys, is_installed):
    machine.repo("app", {"api": keys}, {"requirements.txt": ""})
    units = planned(machine)[1].units
    assert list(units["api"].needs) == ["api-pip-install"] * is_installed
    activation = 'PATH="$WERKMEISTER_PROGRAMS:$PATH"\n' * is_installed
    assert units["api"].container["command"] == ["sh", "-c", activation + keys["command"]]
    assert units["api"].environment.get("WERKMEISTER_PROGRAMS") == ("/app/.venv/bin" if is_installed else None)


def test_a_python_environment_that_somebody_else_makes_is_left_alone(machine):
    setups = {"prepare": {"runtime": "process", "command": "python3 -m venv .venv"}}
    services = {"api": process(setup_service="prepare"), "worker": process()}
    machine.repo("app", services, {"requirements.txt": ""}, setup_services=setups)
    assert list(planned(machine, repos="app")[0].setups) == ["prepare"]
    repo = machine.repo("plain", {"web": process()}, {"requirements.txt": ""})
    step = planned(machine, repos="plain")[0].setups["web-pip-install"]
    own = machine.write(repo / ".venv" / "pyvenv.cfg", "home = /usr/bin\n")
    assert "is your own" in machine.run("sh", "-c", step.command, cwd=repo).out
    assert list(own.parent.iterdir()) == [own]


def test_the_pip_step_watches_all_files_that_it_reads_and_gives_way_to_uv(machine):
    files = {
        "requirements.txt": "\ufeff-r deps/base.txt\r\n# -r old.txt\r\n-r ../outside.txt\r\n",
        "deps/base.txt": "--constraint=pins.txt\n-r ../requirements.txt\n",
        "requirements-dev.txt": "",
        **{f"tool/{name}": "" for name in ("uv.lock", "pyproject.toml", "part/requirements.txt")},
        **{f"front/{name}": text for name, text in NPM.items()},
    }
    services = {"api": process(), "tool": process(path="tool/part"), "front": process(path="front")}
    machine.repo("app", services, files)
    setups = planned(machine)[0].setups
    assert set(setups) == {"api-pip-install", "tool-uv-install", "front-npm-install"}
    assert re.findall(r"-r (\S+)", setups["api-pip-install"].command) == ["requirements.txt", "requirements-dev.txt"]
    assert {name for name in setups["api-pip-install"].inputs if name.endswith(".txt")} == {
        *("requirements.txt", "requirements-dev.txt", "deps/base.txt", "deps/pins.txt")
    }


def test_a_shared_step_runs_in_the_image_that_has_its_language_and_spares_a_shared_checkouts_environment(machine):
    services = {
        "assets": {"command": "npm run dev", "node_modules_volume": True},
        "site": {"image": "python:3.12", "command": "./serve", "node_modules_volume": True},
    }
    machine.repo("app", services, {**NPM, "requirements.txt": ""})
    images = {name: unit.container["image"] for name, unit in planned(machine)[1].units.items() if "install" in name}
    assert images == {"assets-npm-install": "node:22", "site-pip-install": "python:3.12"}
    assert list(planned(machine, standalone=True)[0].setups) == ["assets-npm-install"]


def test_a_service_that_runs_its_images_command_can_ask_for_the_install(machine):
    machine.repo("app", {"web": {"image": "mine", "install": True}}, {"package.json": "{}", "pnpm-lock.yaml": ""})
    step = planned(machine)[1].units["web-pnpm-install"]
    assert {"/usr/local/sbin/pnpm", "/werkmeister/caches/pnpm"} <= {
        each["target"] for each in step.container["volumes"]
    }


def test_a_procfile_gets_its_packages_before_its_release_and_a_compose_file_is_left_as_it_is(machine):
    machine.repo("heroku", files={**NPM, "Procfile": "release: npm run migrate\nweb: npm start\n"})
    machine.repo("composed", files={**NPM, "compose.yaml": {"services": {"app": {"image": "node", "command": "x"}}}})
    machine.add_to_path(needs.conda_forge("docker-compose"))
    selection, stack = planned(machine, repos="heroku,composed")
    assert stack.units["release"].needs == ["web-npm-install"]
    assert (selection.services["app"].caches, stack.units["app"].needs) == ([], [])


def test_a_database_behind_a_forward_does_not_stop_the_install(machine):
    database = {"k8s_forward_port": next(machine.spare_ports), "health_endpoint": "postgres"}
    machine.repo("app", {"web": process(environment={"DB": "{db.url}"})}, NPM, infrastructure={"db": database})
    with machine.inside(check=True) as run:
        assert "web-npm-install" in Plan(run, Request(Verb.UP, "x", {})).runnable_stack().units


def test_a_services_own_environment_and_mounts_win(machine):
    web = {"command": "true", "environment": {"NPM_CONFIG_CACHE": "/mine"}, "extra_volumes": ["own:/gems"]}
    machine.repo("app", {"web": web}, {"package.json": "{}", "Gemfile": ""}, caches=GEMS)
    stack = planned(machine)[1]
    assert {"npm_config_cache", "BUNDLE_PATH"}.isdisjoint(stack.units["web"].environment)
    assert [name.rpartition("-")[2] for name in stack.shared_volumes] == ["npm"]


def test_containers_never_share_a_gradle_home_or_a_volume_with_another_user(machine):
    machine.repo("app", {"a": {"command": "true"}, "b": {"command": "true", "user": "gradle"}}, {"build.gradle": ""})
    stacks = [planned(machine, feature)[1] for feature in "xy"]
    assert len({unit.environment["GRADLE_USER_HOME"] for stack in stacks for unit in stack.services}) == 4
    assert [name.split("-", 2)[2] for name in stacks[0].shared_volumes] == ["gradle", "gradle-as-gradle"]


def test_a_process_keeps_the_settings_that_a_tool_holds_beside_its_cache(machine):
    settings = machine.write(machine.account / ".cargo" / "config.toml", "[net]\n")
    machine.repo("app", {"api": process()}, {"Cargo.toml": ""})
    machine.up("x", start=False)
    machine.module("cache", name="cargo", state="reset")
    assert (machine.home / "caches" / "cargo" / "config.toml").readlink() == settings
    assert settings.read_text() == "[net]\n"


@pytest.mark.installs
def test_maven_and_pip_find_their_caches_in_a_home_with_a_space(new_machine):
    maven, machine = needs.program("mvn"), new_machine(home_name="my home")
    machine.repo("app", {"api": process(install=False)}, {"pom.xml": "", "requirements.txt": ""})
    machine.up("x")
    said = machine.cli("exec", "x", "api", "--", maven, "--offline", "-X", "validate", ok=None).out
    used = said.partition("Using local repository at ")[2].splitlines()[0]
    assert (machine.home / "caches" / "maven").samefile(used)
    said = machine.cli(
        "exec", "x", "api", "--", "env", "-u", "PIP_NO_CACHE_DIR", "python3", "-m", "pip", "cache", "dir"
    ).out
    assert said == f"{machine.home}/caches/pip\n"


@pytest.mark.parametrize(
    ("service", "cache", "message"),
    [
        ({}, {"volume": "v", "host": "~/c"}, r"line \d+: caches.c.host cannot stand beside volume .* Keep one"),
        ({}, {"max_age": "1d", "prune": "true"}, r"caches.c.prune cannot stand beside max_age .* Keep one"),
        ({}, {"path": "relative"}, r'caches.c.path is "relative", but needs a full path'),
        ({}, {"path": "//"}, r"needs a full path"),
        ({}, {"host": " "}, r"caches.c.host is empty"),
        ({}, {"volume": "../x"}, r"caches.c.volume .* needs a name"),
        ({}, {"detect": ["../x"]}, r"caches.c.detect.0 .* inside a service's folder"),
        ({}, {"max_age": "soon"}, r"caches.c.max_age .* needs a duration"),
        ({"caches": ["pnmp"]}, {}, r'services.web.caches names "pnmp", which is not a cache. Did you mean "pnpm"'),
        ({"install": True}, {}, r"services.web.install asks for an install, but there is no lock file"),
        ({"install": "hots"}, {}, r'services.web.install is "hots".* Did you mean "host"'),
    ],
)
def test_bad_input_names_the_file_the_key_and_the_fix_before_anything_changes(machine, service, cache, message):
    repo = machine.repo("app", {"web": process(**service)}, caches={"c": cache})
    before = machine.files()
    result = machine.up("x", ok=False)
    assert result["msg"].startswith(str(repo / ".werkmeister" / "services.yaml"))
    assert re.search(message, result["msg"])
    assert (result["error_kind"], machine.files()) == ("input", before)
