"""Run by `molecule test -s remote`, in this order, on the host that it has converged."""

import http.client
import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import testinfra

CHECKOUT = Path(__file__).resolve().parents[3]
sys.path.insert(0, str(CHECKOUT))

from tests.support.hosts import Hosts  # noqa: E402
from werkmeister.base.clock import wait_until  # noqa: E402

HOSTS = Hosts(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"])
FETCH = """
import sys, urllib.parse, urllib.request
url = urllib.parse.urlsplit(sys.argv[1])
request = urllib.request.Request(f"http://127.0.0.1:{url.port}/health", headers={"Host": url.netloc})
print(urllib.request.urlopen(request).status)
"""


def login(name):
    address = f"ssh://dev@127.0.0.1:{HOSTS.variables(name)['ansible_port']}"
    return testinfra.get_host(address, ssh_config=str(HOSTS.ssh_config), ssh_identity_file=str(HOSTS.key))


def play(name, *arguments):
    """As a user runs it: from the checkout, with their own inventory."""
    env = {key: value for key, value in os.environ.items() if key == "ANSIBLE_HOME" or not key.startswith("ANSIBLE_")}
    argv = [sys.executable, "-m", "ansible.cli.playbook", "-i", HOSTS.inventory, f"playbooks/{name}.yml", *arguments]
    return subprocess.run(argv, cwd=CHECKOUT, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def answers(name, feature):
    host = login(name)
    status = json.loads(host.check_output("zsh -c %s", f"werkmeister status {feature} --json"))
    url = status["features"][0]["services"][0]["url"]
    return f"//api.{feature}.localhost:" in url and host.check_output("python3 -c %s %s", FETCH, url) == "200"


@pytest.mark.parametrize("start", ["env -i HOME=/home/dev /bin/zsh -c", "env -i HOME=/home/dev bash -lc", "eval"])
def test_a_non_interactive_shell_on_the_host_sees_the_variables(start):
    seen = login("one").check_output(f"{start} %s", 'echo "$WERKMEISTER_REPOS_ROOT $SANDBOX_CONFIG_FILE"')
    assert seen == "/home/dev/workspace /home/dev/.werkmeister/config.yaml"


def test_the_url_answers_on_the_host():
    assert answers("one", "first")


def test_root_was_used_only_for_packages():
    host = login("one")
    assert host.package("git").is_installed
    assert host.package("zsh").is_installed
    assert host.file("/home/dev/workspace/api/.git").is_directory
    assert host.check_output("find /home/dev ! -user dev") == ""
    assert host.check_output("sudo find /root -name '*werkmeister*'") == ""


def test_the_command_works_on_the_host_and_doctor_finds_nothing_amiss():
    host = login("one")
    assert "bootstrap" in host.check_output("werkmeister --help")
    found = json.loads(host.check_output("RES_OPTIONS=attempts:0 werkmeister doctor --json"))
    assert [finding for finding in found["findings"] if finding["severity"] != "note"] == []


def test_the_command_brings_a_feature_up_on_the_host_and_the_playbook_finds_nothing_to_add():
    host = login("one")
    assert "http://api.typed.localhost:" in host.check_output("werkmeister up typed")
    assert answers("one", "typed")
    done = play("up", "-e", "feature=typed")
    assert (done.returncode, re.findall(r" changed=(\d+)", done.stdout)) == (0, ["0"]), done.stdout
    host.check_output("werkmeister remove typed")


def test_the_printed_ssh_line_makes_the_urls_work_here():
    shown = play("status").stdout
    (line,) = re.findall(r"ssh -N .*", shown)
    url = urlsplit(re.search(r"http://api\.first\.localhost:\d+", shown)[0])

    def is_reached():
        with suppress(OSError):
            connection = http.client.HTTPConnection("127.0.0.1", url.port, timeout=20)
            connection.request("GET", "/health", headers={"Host": url.netloc})
            return connection.getresponse().status == 200

    assert not is_reached()
    with subprocess.Popen(shlex.split(line), stdin=subprocess.DEVNULL) as tunnel:
        try:
            assert wait_until(is_reached, 60)
        finally:
            tunnel.terminate()


def test_every_playbook_works_on_a_remote_host():
    host = login("one")
    host.check_output("mkdir plain && echo RES_OPTIONS=attempts:0 | sudo tee -a /etc/environment")
    variables = json.dumps({"feature": "passing", "werkmeister_path": "/home/dev/plain"})
    # A plan decides which roles run for the rest of its run, so those that have none get a run of their own.
    runs = ("config registry doctor up", "restart pause resume snapshot forwards cache use init_workspace")
    for first, *others in map(str.split, (*runs, "down remove clean")):
        done = play(first, *(f"playbooks/{name}.yml" for name in others), "-e", variables)
        assert done.returncode == 0, done.stdout
        assert done.stdout.count("PLAY RECAP") == 1 + len(others)
    ended = play("intercept", "-e", "feature=first werkmeister_state=absent")
    assert "first intercepts nothing" in ended.stdout
    assert host.check_output("git -C workspace/api branch --list passing")
    assert host.file("/home/dev/.werkmeister/workspaces").listdir() == ["first"]


def test_one_run_converges_three_hosts():
    HOSTS.copy("one", "two", "three")
    done = play("up", "-e", "feature=shared")
    assert done.returncode == 0, done.stdout
    assert "3 of 3 hosts finished." in done.stdout
    assert done.stdout.count("ssh -N") == 3
    assert all(answers(name, "shared") for name in ("one", "two", "three"))


def test_with_one_host_stopped_the_other_two_finish_and_the_report_says_which_failed():
    HOSTS.stop("one")
    done = play("up", "-e", "feature=first")
    assert done.returncode != 0
    assert "2 of 3 hosts finished. Failed: one." in done.stdout
    assert re.search(r"one +unreachable +\S.*ssh", done.stdout)
    assert all(answers(name, "first") for name in ("two", "three"))


def test_status_gives_one_table_for_all_hosts_and_shows_an_unreachable_one_as_that():
    done = play("status")
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("FEATURE") == 1
    assert re.search(r"one +- +unreachable", done.stdout)
    assert len(re.findall(r"(two|three) +(first|shared) +\d +api +healthy", done.stdout)) == 4


def test_a_host_with_no_python_gets_a_clear_message():
    login("three").check_output("sudo mv /usr/bin/python3.11 /usr/bin/gone")
    done = play("status", "--limit", "two,three")
    assert done.returncode != 0
    assert re.search(r"three +- +failed", done.stdout)
    assert "three: This host has no Python 3.11 or later." in done.stdout
