"""Containers that stand in for a team's machines, reached over SSH on loopback as the user `dev`.

`python -m tests.support.hosts create|destroy FOLDER` serves the Molecule scenario `remote`.
"""

import hashlib
import os
import shlex
import shutil
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import yaml

from tests.support import images
from werkmeister.base.clock import wait_until

CHECKOUT = Path(__file__).resolve().parents[2]
_SSH_CONFIG = "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nIdentitiesOnly yes\nLogLevel error\n"
_PASSED_ON = ("PIP_INDEX_URL", "PIP_DEFAULT_TIMEOUT", "WERKMEISTER_CONDA_FORGE")


def _run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{argv} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Hosts:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.id = f"test-hosts-{hashlib.sha256(bytes(self.folder)).hexdigest()[:8]}"
        self.key, self.ssh_config = self.folder / "key", self.folder / "ssh_config"
        self.inventory = self.folder / "inventory" / "team.yml"

    def container(self, name):
        return f"{self.id}-{name}"

    def variables(self, name):
        return yaml.safe_load(self.inventory.read_text())["werkmeister"]["hosts"][name]

    def _prepare(self):
        self.inventory.parent.mkdir(parents=True, exist_ok=True)
        self.key.unlink(missing_ok=True)
        _run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key)
        self.ssh_config.write_text(_SSH_CONFIG)
        repo = self.folder / "api"
        shutil.rmtree(repo, ignore_errors=True)
        shutil.copytree(CHECKOUT / "examples" / "demo" / "api", repo)
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        git = ("git", "-C", repo, "-c", "user.name=Test", "-c", "user.email=test@example.com")
        for words in ("init --initial-branch=main", "add --all", "commit -m start", "bundle create ../api.git --all"):
            _run(*git, *words.split(), env=env)
        shared = {
            "ansible_host": "127.0.0.1",
            "ansible_user": "dev",
            "ansible_ssh_private_key_file": str(self.key),
            "ansible_ssh_common_args": shlex.join(["-F", str(self.ssh_config)]),
            # A port that is free here too, so that the printed ssh -L line can be run as it is.
            "werkmeister_http_port": _free_port(),
            "werkmeister_team_repos": ["/srv/api.git"],
            "werkmeister_dashboard": False,
        }
        self.inventory.write_text(yaml.safe_dump({"werkmeister": {"hosts": {}, "vars": shared}}))

    def start(self, name, image):
        container, key = self.container(name), self.key.with_suffix(".pub").read_text().strip()
        options = ["--init", f"--name={container}", f"--label={self.id}", "--publish=127.0.0.1::22"]
        _run("docker", "run", "--detach", *options, f"--env=AUTHORIZED_KEY={key}", image)
        port = int(_run("docker", "port", container, "22/tcp").rpartition(":")[2])
        inventory = yaml.safe_load(self.inventory.read_text())
        inventory["werkmeister"]["hosts"][name] = {"ansible_port": port}
        self.inventory.write_text(yaml.safe_dump(inventory, sort_keys=False))
        login = ["ssh", "-F", self.ssh_config, "-i", self.key, "-p", str(port), "dev@127.0.0.1", "true"]
        assert wait_until(lambda: subprocess.run(login, capture_output=True).returncode == 0, 120), "sshd did not start"

    def start_bare(self, name):
        """It trusts what this machine trusts, so that it installs from the same package sources."""
        if not self.inventory.exists():
            self._prepare()
        self.start(name, images.bare_host())
        container = self.container(name)
        _run("docker", "cp", self.folder / "api.git", f"{container}:/srv/api.git")
        session = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        if bundle := ssl.get_default_verify_paths().cafile:
            _run("docker", "cp", os.path.realpath(bundle), f"{container}:/srv/trusted.pem")
            session |= dict.fromkeys(("SSL_CERT_FILE", "PIP_CERT"), "/srv/trusted.pem")
        lines = "".join(f"{name}={value}\n" for name, value in session.items())
        _run("docker", "exec", "-i", container, "sh", "-c", "cat > /etc/environment; chmod a+r /srv/*", input=lines)

    def copy(self, source, *names):
        """More hosts with the disk of `source`, as after a reboot."""
        image = _run("docker", "commit", f"--change=LABEL {self.id}=", self.container(source))
        for name in names:
            self.start(name, image)

    def stop(self, name):
        _run("docker", "kill", self.container(name))

    def destroy(self):
        ours = ("--quiet", "--all", f"--filter=label={self.id}")
        if containers := _run("docker", "ps", *ours).split():
            _run("docker", "rm", "--force", *containers)
        if copies := _run("docker", "images", *ours).split():
            _run("docker", "rmi", *copies)
        self.inventory.unlink(missing_ok=True)


if __name__ == "__main__":
    hosts = Hosts(sys.argv[2])
    hosts.destroy()
    if sys.argv[1] == "create":
        hosts.start_bare("one")
