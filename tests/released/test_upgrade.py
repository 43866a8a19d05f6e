"""An upgrade under running features. The released commit's own code makes the home."""

import json
import os
import signal
import urllib.request

import pytest

from tests.released.install import Install
from tests.support import needs
from tests.support.machine import container, process
from werkmeister.base.clock import wait_until
from werkmeister.drivers import ports

RELEASED = "d0494c9"
RUNNING, PAUSED = ("kept", "other"), "resting"
SECRETS = {"FROM_FILE": "written", "FROM_COMMAND": "printed"}
DAEMONS = ("supervisord.conf", "edge.json", "router.json")


class Site:
    """Three features. `kept` is the default, and has a note, an uncommitted edit and a snapshot."""

    def __init__(self, machine, *, with_containers):
        self.machine, self.with_containers = machine, with_containers
        self.usual_port, self.setups_log = next(machine.spare_ports), machine.account / "setups.log"
        self.services = ["api", "web", *(["boxed", "composed"] if with_containers else [])]
        self.repos = [self._app(), *([self._compose_repo()] if with_containers else [])]
        machine.write("secrets.env", "FROM_FILE=written\n").chmod(0o600)
        machine.write("services.local.yaml", {"secret_commands": {"FROM_COMMAND": "echo printed"}})

    def _app(self):
        shared = {"secrets": list(SECRETS), "setup_service": "migrate"}
        services = {"api": process(**shared), "web": process(depends_on=["api"], internal_port=self.usual_port)}
        if self.with_containers:
            services["boxed"] = container(extra_volumes=["own:/own"], environment={"DATA": "/own"}, **shared)
        migrate = {"runtime": "process", "command": f'echo ran >> "{self.setups_log}"', "inputs": ["migrations/**"]}
        return self.machine.repo("app", services, {"migrations/1.sql": "one"}, setup_services={"migrate": migrate})

    def _compose_repo(self):
        composed = {
            "image": needs.image("debian"),
            "command": "python3 -S server.py",
            "init": True,
            "working_dir": "/app",
            "environment": {"HOST": "0.0.0.0", "PORT": "8000", "DATA": "/files"},
            "ports": ["8000:8000"],
            "volumes": [".:/app", "files:/files"],
        }
        compose = {"services": {"composed": composed}, "volumes": {"files": None}}
        return self.machine.repo("site", files={"compose.yaml": compose})

    def fill(self):
        machine = self.machine
        for feature in (*RUNNING, PAUSED):
            machine.cli("up", feature, "--repos", ",".join(repo.name for repo in self.repos), "--task", "A task")
        self.store(PAUSED, "asleep")
        machine.cli("pause", PAUSED)
        machine.cli("use", "kept")
        machine.cli("notes", "add", "decision", "Use a queue", "--author", "user", cwd=machine.workspace("kept"))
        (machine.workspace("kept") / "app" / "text.txt").write_text("uncommitted")
        self.store("kept", "saved")
        machine.cli("snapshot", "save", "kept", "saved")
        self.store("kept", "newer")

    def store(self, feature, text):
        for service in self.services:
            assert self.machine.get(f"{service}.{feature}", "/data", method="PUT", body=text).text == text

    def stored(self, feature):
        return {self.machine.get(f"{service}.{feature}", "/data").text for service in self.services}

    def status(self):
        """What a user relies on in `status`, by feature."""

        def essence(feature):
            services = {each["name"]: (each["state"], each["port"], each["url"]) for each in feature["services"]}
            return {key: feature[key] for key in ("state", "slot", "task", "workspace", "error")} | services

        features = json.loads(self.machine.cli("status", "--json").out)["features"]
        return {feature["name"]: essence(feature) for feature in features}

    def states(self):
        return {name: feature["state"] for name, feature in self.status().items()}

    def what_runs(self):
        """All that a restart, or a second run of a setup service, would change."""
        machine = self.machine
        answers = {host: machine.get(host).json for host in (f"{s}.{f}" for s in self.services for f in RUNNING)}
        containers = machine.docker.containers(machine.labels()) if self.with_containers else []
        return {
            "services": {host: (answer["pid"], answer["birth"]) for host, answer in answers.items()},
            "daemons": {word: machine.daemon(word).pid for word in DAEMONS},
            "containers": {each.id for each in containers},
            "setups": self.setups_log.read_text().split(),
        }

    def assert_kept_is_whole(self):
        machine = self.machine
        api = machine.get("api.kept").json
        assert (api["text"], {name: api["env"][name] for name in SECRETS}) == ("uncommitted", SECRETS)
        assert "Use a queue" in machine.cli("notes", "list", cwd=machine.workspace("kept")).out
        assert machine.get("web").json["feature"] == "kept"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert json.load(direct.open(f"http://127.0.0.1:{self.usual_port}"))["feature"] == "kept"

    def assert_nothing_is_left(self):
        machine = self.machine
        assert (self.status(), machine.module("orphans")["orphans"]) == ({}, [])
        assert json.loads((machine.home / "state" / "slots.json").read_text())["slots"] == {}
        assert [*machine.home.glob("workspaces/*"), *machine.home.glob("features/*")] == []
        assert [len(machine.git(repo, "worktree", "list").splitlines()) for repo in self.repos] == [1] * len(self.repos)
        assert wait_until(lambda: not machine.processes(), 60), machine.processes()
        assert not any(map(ports.is_busy, (machine.http_port, self.usual_port)))
        if self.with_containers:
            docker, ours = machine.docker, machine.labels()
            assert (docker.containers(ours), docker.networks(ours), docker.volumes(ours)) == ([], [], {})


@pytest.mark.parametrize("runtime", ["processes", pytest.param("containers", marks=pytest.mark.docker)])
def test_a_home_of_the_released_commit_is_taken_over_whole_while_its_features_run(machine, runtime):
    site, install = Site(machine, with_containers=runtime == "containers"), Install(machine, RELEASED)
    assert not install.can_import("werkmeister.lifecycle"), "the install must begin as the released code"
    site.fill()
    assert str(install.python) in (machine.home / "bin" / "werkmeister").read_text()
    status, running = site.status(), site.what_runs()
    assert len(running["setups"]) == 3

    install.upgrade()
    assert install.can_import("werkmeister.lifecycle")
    assert site.status() == status
    assert site.states() == {"kept": "healthy", "other": "healthy", PAUSED: "paused"}

    # Each way in meets a feature that only the released code has touched.
    machine.cli("up", "kept")
    install.up_by_playbook("other")
    assert install.up_by_playbook("kept").changed == 0
    assert (site.what_runs(), site.status(), site.stored("kept")) == (running, status, {"newer"})
    site.assert_kept_is_whole()

    # The released code's supervisord starts a killed service again, through today's launcher.
    killed = machine.get("api.kept").json["pid"]
    os.kill(killed, signal.SIGKILL)
    assert wait_until(lambda: (answer := machine.get("api.kept")).status == 200 and answer.json["pid"] != killed, 60)
    assert site.what_runs()["daemons"] == running["daemons"]
    api = machine.services("kept")["api"]
    assert (api["state"], api["restarts"], api["last_exit"]) == ("healthy", 1, 128 + signal.SIGKILL)
    site.assert_kept_is_whole()

    machine.cli("resume", PAUSED)
    machine.cli("down", "other")
    assert site.setups_log.read_text().split() == running["setups"]
    machine.cli("snapshot", "restore", "kept", "saved")
    assert (site.stored("kept"), site.stored(PAUSED)) == ({"saved"}, {"asleep"})
    assert site.states() == {"kept": "healthy", "other": "stopped", PAUSED: "healthy"}

    assert "uncommitted changes to text.txt" in machine.cli("remove", "kept", ok=False).err
    machine.commit(machine.workspace("kept") / "app")
    for feature in (*RUNNING, PAUSED):
        machine.cli("remove", feature)
    site.assert_nothing_is_left()
    assert machine.git(site.repos[0], "show", "kept:text.txt") == "uncommitted"
