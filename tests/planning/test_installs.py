"""Which install steps a feature's services get."""

import re

import pytest

from tests.planning.support import fragment, plan
from tests.support.machine import process
from werkmeister.planning import needed_forwards

NPM = {"package.json": "{}", "package-lock.json": "{}"}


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
def test_the_lock_file_picks_the_package_manager(files, command, requirement):
    (step,) = plan(fragment({"web": process()}), {"package.json": "{}", **files}).selection.setups.values()
    assert f"\n{command}" in step.command
    assert list(step.environment.values()) == [requirement]


def test_the_install_runs_unasked_only_for_a_service_that_does_not_see_to_it_itself():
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
    written, files = fragment(services, setup_services=setups), NPM | {f"own/{name}": "{}" for name in NPM}
    planned = plan(written, files)
    selection, stack = planned.selection, planned.stack
    steps = {name: [other for other in unit.needs if "install" in other] for name, unit in stack.units.items()}
    assert {name: found for name, found in steps.items() if found} == {
        **dict.fromkeys(("plain", "sibling", "asked", "migrate"), ["plain-npm-install"]),  # noqa: RUF024 - only read
        "own-lock": ["own-lock-npm-install"],
    }
    assert selection.setups["own-lock-npm-install"].path == "own"
    assert plan(written, files, standalone=True, services="plain").selection.setups == {}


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
def test_requirements_are_installed_unless_the_service_has_an_environment_of_its_own(keys, is_installed):
    units = plan(fragment({"api": keys}), {"requirements.txt": ""}).stack.units
    assert list(units["api"].needs) == ["api-pip-install"] * is_installed
    activation = 'PATH="$WERKMEISTER_PROGRAMS:$PATH"\n' * is_installed
    assert units["api"].container["command"] == ["sh", "-c", activation + keys["command"]]
    assert units["api"].environment.get("WERKMEISTER_PROGRAMS") == ("/app/.venv/bin" if is_installed else None)


def test_the_pip_step_watches_all_files_that_it_reads_and_gives_way_to_uv():
    files = {
        "requirements.txt": "\ufeff-r deps/base.txt\r\n# -r old.txt\r\n-r ../outside.txt\r\n",
        "deps/base.txt": "--constraint=pins.txt\n-r ../requirements.txt\n",
        "requirements-dev.txt": "",
        **{f"tool/{name}": "" for name in ("uv.lock", "pyproject.toml", "part/requirements.txt")},
        **{f"front/{name}": text for name, text in NPM.items()},
    }
    services = {"api": process(), "tool": process(path="tool/part"), "front": process(path="front")}
    setups = plan(fragment(services), files).selection.setups
    assert set(setups) == {"api-pip-install", "tool-uv-install", "front-npm-install"}
    assert re.findall(r"-r (\S+)", setups["api-pip-install"].command) == ["requirements.txt", "requirements-dev.txt"]
    assert {name for name in setups["api-pip-install"].inputs if name.endswith(".txt")} == {
        *("requirements.txt", "requirements-dev.txt", "deps/base.txt", "deps/pins.txt")
    }


def test_a_shared_step_runs_in_the_image_that_has_its_language_and_spares_a_shared_checkouts_environment():
    services = {
        "assets": {"command": "npm run dev", "node_modules_volume": True},
        "site": {"image": "python:3.12", "command": "./serve", "node_modules_volume": True},
    }
    files = {**NPM, "requirements.txt": ""}
    units = plan(fragment(services), files).stack.units
    images = {name: unit.container["image"] for name, unit in units.items() if "install" in name}
    assert images == {"assets-npm-install": "node:22", "site-pip-install": "python:3.12"}
    assert list(plan(fragment(services), files, standalone=True).selection.setups) == ["assets-npm-install"]


def test_a_service_that_runs_its_images_command_can_ask_for_the_install():
    written = fragment({"web": {"image": "mine", "install": True}})
    step = plan(written, {"package.json": "{}", "pnpm-lock.yaml": ""}).stack.units["web-pnpm-install"]
    assert {"/usr/local/sbin/pnpm", "/werkmeister/caches/pnpm"} <= {
        each["target"] for each in step.container["volumes"]
    }


def test_a_database_behind_a_forward_does_not_stop_the_install():
    database = {"k8s_forward_port": 15432, "health_endpoint": "postgres"}
    planned = plan(fragment({"web": process(environment={"DB": "{db.url}"})}, infrastructure={"db": database}), NPM)
    needed_forwards.refuse_setups(planned.inputs)
    assert "web-npm-install" in planned.stack.units


def test_each_package_of_a_pnpm_workspace_is_watched():
    files = {"pnpm-lock.yaml": "", "pnpm-workspace.yaml": "packages: [apps/*, '!apps/old']"}
    files |= {f"{folder}/package.json": "{}" for folder in ("apps/web", "apps/old", "apps/.hidden", "other")}
    (step,) = plan(fragment({"web": process()}), {"package.json": "{}", **files}).selection.setups.values()
    assert [name for name in step.inputs if name.endswith("package.json")] == ["package.json", "apps/web/package.json"]
