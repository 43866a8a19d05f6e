"""The install step, with the real package managers."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.parts.caches.packages import GREETING, tools
from tests.support import needs
from tests.support.machine import SERVE, container, process
from werkmeister.base.environment import Environment
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.lifecycle import runner
from werkmeister.lifecycle.request import Request, Verb
from werkmeister.lifecycle.table import Part

pytestmark = pytest.mark.installs
LOCK = {
    "npm": "npm install --package-lock-only",
    "pnpm": "pnpm install --lockfile-only",
    "yarn1": "yarn install",
    "yarn4": "yarn install --mode=update-lockfile",
    "bun": "bun install --lockfile-only",
    "uv": "uv lock",
}
NODE = "-p \"require('greeting')\""
USE = {
    "npm": f"node {NODE}",
    "pnpm": f"pnpm exec node {NODE}",
    "yarn1": f"node {NODE}",
    "yarn4": f"yarn node {NODE}",
    "bun": f"bun {NODE}",
    "uv": "uv run --no-sync python -c 'import greeting; print(greeting.TEXT)'",
}
PYPROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["greeting"]\n'
MONOREPO = {
    "package.json": json.dumps({"private": True}),
    "pnpm-workspace.yaml": "packages: ['packages/*']\n",
    **{
        f"packages/{name}/package.json": json.dumps({"name": name, "dependencies": {"greeting": "1.0.0"}})
        for name in ("web", "ui")
    },
}


def greeter(manager, folder="."):
    """A command that serves what the installed package says."""
    return f'(cd {folder} && {USE[manager]}) >"$WERKMEISTER_DATA_DIR/stored" && {SERVE}'


def repo(machine, source, manager, services, files=None):
    """A repo whose lock file the real manager wrote, with a cache that no feature has."""
    manifest = {"name": "app", "private": True, "dependencies": {"greeting": "1.0.0"}}
    files = files or ({"pyproject.toml": PYPROJECT} if manager == "uv" else {"package.json": json.dumps(manifest)})
    ignored = {".gitignore": "node_modules\n.pnp.*\n.yarn\n", ".yarnrc": "disable-self-update-check true\n"}
    folder = machine.repo("app", services, files | ignored)
    path = os.pathsep.join([str(tools(manager)), machine.env["PATH"]])
    env = {"PATH": path, "HOME": str(machine.account.parent), "CI": "", **source.variables()}
    clean = {key: value for key, value in machine.env.items() if not re.match("(?i)npm_|pip_|uv_|yarn_", key)}
    machine.env = clean
    machine.run("sh", "-c", LOCK[manager], cwd=folder, env=env)
    machine.commit(folder)
    source.asked.clear()
    return folder


def forget_default_caches(machine):
    """Processes of all features have one $HOME, where a manager that ignored its variable would share just as well."""
    for name in (".npm", ".cache", ".local", ".yarn", ".bun", "Library"):
        shutil.rmtree(machine.account / name, ignore_errors=True)


@pytest.mark.parametrize("manager", LOCK)
def test_a_second_feature_installs_with_the_package_source_switched_off(machine, source, manager):
    machine.add_to_path(tools(manager))
    repo(machine, source, manager, {"web": process(command=greeter(manager), environment=source.variables())})
    step = f"run web-{manager.rstrip('14')}-install"
    assert step in machine.up("first")["changes"]
    assert any(path.endswith((".tgz", ".whl")) for path in source.asked)
    source.switch_off()
    forget_default_caches(machine)
    assert step in machine.up("second")["changes"]
    assert machine.get("web.second", "/data").text.strip() == GREETING
    assert machine.git(machine.workspace("second") / "app", "status", "--porcelain") == ""
    assert machine.up("second")["changes"] == []


def test_installs_work_with_npm_pnpm_both_yarns_and_bun_several_at_once(machine, source):
    managers = ("npm", "pnpm", "yarn1", "yarn4", "bun")
    for manager in managers:
        variables = {**source.variables(), "PATH": f"{tools(manager)}:{machine.env['PATH']}"}
        service = process(command=greeter(manager), environment=variables, start_timeout="5m")
        repo(machine, source, manager, {manager: service}).rename(machine.repos / manager)
    for feature in "xy":
        machine.up(feature, start=False)
    script = "import sys; from tests.parts.caches.test_installs import start; start(sys.argv[1])"
    runs = [machine.spawn(sys.executable, "-c", script, feature, cwd=needs.CHECKOUT) for feature in "xy"]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 2
    for feature in "xy":
        for manager in managers:
            stored = machine.home / "features" / feature / "data" / manager / "stored"
            assert stored.read_text().strip() == GREETING


def start(feature):
    """What `up` does after the workspace, for a process of its own."""
    env = Environment.of_process()
    for part in (Part.CACHES, Part.STACK):
        runner.converge_part(Run(Home.find(env), env), part, Request(Verb.UP, feature))


def test_yarn_1_waits_for_the_mutex_in_a_services_own_install_too(machine, source):
    machine.add_to_path(tools("yarn1"))
    # The mutex is let go only once Yarn says that it is waiting for it.
    held = '"$WERKMEISTER_YARN_CACHE/.mutex.lock"'
    command = f"mkdir {held}; touch -t 209901010000 {held}; yarn 2>&1 | {{ grep -m1 Waiting && rmdir {held} && cat; }}"
    services = {
        "web": process(command=f"{command} && {greeter('yarn1')}", environment=source.variables(), install=None)
    }
    repo(machine, source, "yarn1", services)
    machine.up("x")
    assert "Waiting for the other yarn instance" in (machine.home / "logs" / "x.web.log").read_text()
    assert machine.get("web.x", "/data").text.strip() == GREETING


def test_the_install_runs_again_when_its_packages_or_their_cache_are_gone(machine, source):
    # With Yarn 1 on PATH, as in Node's images, the Yarn that the lock file needs is fetched.
    machine.add_to_path(tools("yarn1"))
    repo(machine, source, "yarn4", {"web": process(command=greeter("yarn4"), environment=source.variables())})
    machine.up("x")
    assert "@yarnpkg/cli-dist" in source.asked
    (machine.workspace("x") / "app" / ".pnp.cjs").unlink()
    assert "run web-yarn-install" in machine.up("x")["changes"]
    machine.module("cache", name="yarn", state="reset", force=True)
    assert "run web-yarn-install" in machine.up("x")["changes"]
    assert machine.get("web.x", "/data").text.strip() == GREETING


@pytest.mark.parametrize("manager", ["pnpm", "yarn1", "bun", "uv"])
def test_a_prune_leaves_no_half_of_a_package_for_the_next_install(machine, source, manager):
    machine.add_to_path(tools(manager))
    repo(machine, source, manager, {"web": process(command=greeter(manager), environment=source.variables())})
    machine.up("first")
    cache = machine.home / "caches" / manager.rstrip("1")
    bodies = [path for path in cache.rglob("*") if path.is_file() and GREETING.encode() in path.read_bytes()]
    assert bodies
    for path in bodies:
        os.utime(path, (0, 0))
    machine.module("cache", state="pruned")
    machine.up("second")
    assert machine.get("web.second", "/data").text.strip() == GREETING


def test_uv_is_fetched_where_it_is_missing(machine, source):
    repo(machine, source, "uv", {"web": process(command=greeter("uv"), environment=source.variables())})
    (bare := machine.account / "bin").mkdir()
    machine.run(sys.executable, "-m", "venv", bare.parent / "python")
    machine.add_to_path(bare.parent / "python" / "bin")
    folders = [folder for folder in machine.env["PATH"].split(os.pathsep) if not Path(folder, "uv").exists()]
    machine.env["PATH"] = os.pathsep.join(folders)
    machine.up("x")
    assert "simple/uv/" in source.asked
    assert machine.get("web.x", "/data").text.strip() == GREETING


def test_a_procfile_and_exec_find_the_packages_of_requirements_txt(machine, source):
    show = "python -c 'import greeting; print(greeting.TEXT)'"
    procfile = f'web: {show} >"$WERKMEISTER_DATA_DIR/stored" && {SERVE}\n'
    machine.repo("app", files={"Procfile": procfile, "requirements.txt": f"--index-url {source.url}/simple\ngreeting"})
    assert "run web-pip-install" in machine.up("x", repos=["app"])["changes"]
    assert machine.get("web.x", "/data").text.strip() == GREETING
    assert machine.cli("exec", "x", "web", "--", *shlex.split(show)).out.strip() == GREETING
    assert machine.git(machine.workspace("x") / "app", "status", "--porcelain") == ""
    assert machine.up("x")["changes"] == []


def in_node_image(source, **keys):
    """A service in an image that, like node:22, has Node and npm and no pnpm. It reaches the source by the relay."""
    prefix = tools("yarn4").parent
    variables = {**source.variables("{packages.url}"), "PATH": "/usr/local/sbin:/usr/local/bin:/node/bin:/usr/bin:/bin"}
    web = container(environment=variables, extra_volumes=[f"{prefix}:/node:ro"], **keys)
    return {"web": web, "packages": {"baseline_upstream": source.url}}


@pytest.mark.docker
def test_pnpm_is_provided_in_a_container_and_covers_each_package_of_a_monorepo(machine, source):
    keys = {"command": greeter("pnpm", "packages/web"), "path": "packages/web", "node_modules_volume": True}
    repo(machine, source, "pnpm", in_node_image(source, **keys), MONOREPO)
    machine.up("first")
    assert "pnpm" in source.asked
    source.switch_off()
    machine.up("second")
    assert machine.get("web.second", "/data").text.strip() == GREETING
    assert GREETING in machine.cli("exec", "second", "web", "--", "sh", "-c", f"cd packages/ui && {USE['pnpm']}").out
    worktree = machine.workspace("second") / "app"
    assert [list(folder.iterdir()) for folder in worktree.glob("**/node_modules")] == [[]] * 3
    assert machine.up("second")["changes"] == []


@pytest.mark.docker
@pytest.mark.parametrize("manager", ["pnpm", "uv"])
def test_an_install_on_the_host_for_editors_is_kept_apart_from_the_containers(machine, source, manager):
    machine.add_to_path(tools(manager))
    services = in_node_image(source, command=greeter(manager), install="host")
    services["web"]["extra_volumes"] = [f"{tools(manager).parent}:/node:ro"]
    files = None
    if manager == "uv":
        # Its lock file would name the source's address, which is another in a container.
        services["web"]["command"] = f"touch .venv/from-container && {SERVE}"
        files = {"pyproject.toml": PYPROJECT.replace('"greeting"', "")}
    else:
        services["web"]["command"] = f"touch node_modules/from-container && {greeter(manager)}"
    repo(machine, source, manager, services, files)
    changes = machine.up("x", runtime="container")["changes"]
    assert {f"run web-{manager}-install", f"run web-{manager}-install-on-host"} <= set(changes)
    worktree = machine.workspace("x") / "app"
    assert (worktree / (".venv/bin/python" if manager == "uv" else "node_modules/greeting/index.js")).exists()
    assert list(worktree.glob("*/from-container")) == []
    assert machine.up("x")["changes"] == []


@pytest.mark.docker
def test_an_image_without_node_skips_a_lock_file_above_it_unless_asked(machine):
    files = {"package.json": "{}", "package-lock.json": "{}", "api/app.py": ""}
    machine.repo("app", {"api": container(path="api")}, files)
    machine.up("x")
    machine.write("services.local.yaml", {"services": {"api": {"install": True}}})
    assert "npm is not installed here, and it comes only with Node" in machine.up("x", ok=False)["msg"]


@pytest.mark.parametrize("runtime", ["process", pytest.param("container", marks=pytest.mark.docker)])
def test_a_requirement_that_does_not_exist_leaves_the_last_good_venv(machine, source, runtime):
    variables = {"PIP_INDEX_URL": "{packages.url}/simple", "PIP_TRUSTED_HOST": "{packages.host}"}
    web = {"process": process, "container": container}[runtime](environment=variables)
    machine.repo("app", {"web": web, "packages": {"baseline_upstream": source.url}}, {"requirements.txt": "greeting"})
    machine.up("x")
    worktree = machine.workspace("x") / "app"

    def installed():
        return machine.cli("exec", "x", "web", "--", "pip", "freeze", "--local").out.split()

    (worktree / "requirements.txt").write_text("greeting==99")
    assert "No matching distribution" in machine.up("x", ok=False)["msg"]
    assert installed() == ["greeting==1.0"]
    (worktree / "requirements.txt").write_text("other")
    machine.up("x")
    assert installed() == ["other==1.0"]
    assert [path.name for path in worktree.glob(".venv/.*")] == [".gitignore"]
    assert "werkmeister-next" not in (worktree / ".venv" / "bin" / "activate").read_text()
    assert machine.up("x")["changes"] == []


@pytest.mark.parametrize("place", ["folder", pytest.param("volume", marks=pytest.mark.docker)])
def test_an_npm_ci_that_fails_or_is_killed_leaves_the_last_good_node_modules(machine, source, place):
    machine.add_to_path(tools("npm"))
    services = {"web": process(environment=source.variables())}
    if place == "volume":
        services = in_node_image(source, node_modules_volume=True)
    # The lock file would name the source's address, which is another in a container.
    files = {
        "package.json": '{"dependencies": {"greeting": "1.0.0"}}',
        ".npmrc": "omit-lockfile-registry-resolved=true",
    }
    repo(machine, source, "npm", services, files)
    machine.up("x")
    worktree = machine.workspace("x") / "app"

    def up_with(script, **options):
        manifest = {**json.loads(files["package.json"]), "scripts": {"postinstall": script}}
        (worktree / "package.json").write_text(json.dumps(manifest))
        return machine.up("x", **options)

    def has(name):
        return machine.cli("exec", "x", "web", "--", "test", "-e", f"node_modules/{name}", ok=None).code == 0

    machine.cli("exec", "x", "web", "--", "touch", "node_modules/good")
    for script in ("exit 1", "kill -TERM 0") if place == "folder" else ("exit 1",):
        up_with(script, ok=False)
        assert has("good")
    if place == "folder":
        # Nothing can act on SIGKILL, so it is the next run that puts the packages back.
        up_with("kill -KILL 0", ok=False)
        up_with("exit 1", ok=False)
        assert has("good")
    up_with("true")
    assert (has("good"), has("greeting/index.js"), list(worktree.glob(".werkmeister-*"))) == (False, True, [])
