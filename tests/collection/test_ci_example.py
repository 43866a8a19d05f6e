import io
import shutil
import zipfile

import pytest

from ansible_collections.werkmeister.sandbox.plugins.plugin_utils import wheels
from tests.support import needs
from tests.support.machine import process
from tests.support.needs import CHECKOUT


@pytest.mark.installs
def test_the_scenario_to_copy_tests_the_checked_out_commit_and_leaves_nothing(machine, tmp_path):
    needs.program("curl")
    zipfile.ZipFile(io.BytesIO(wheels.content())).extractall(tmp_path / "installed")
    repo = machine.repo("shop", {"api": process()})
    machine.git(repo, "switch", "--detach")
    shutil.copytree(CHECKOUT / "examples" / "ci" / "molecule", repo / "molecule")
    machine.commit(repo, {".werkmeister/services.yaml": {"services": {"renamed": process()}}})
    # The scenario's own home gets this machine's ports, so that it meets no other test.
    home = machine.account / "ephemeral" / "werkmeister"
    shutil.copytree(machine.home, home)
    env = {
        "ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "installed"),
        "MOLECULE_EPHEMERAL_DIRECTORY": str(home.parent),
        "NO_COLOR": "1",
    }
    done = machine.run("molecule", "test", "-s", "sandbox", cwd=repo, env=env)
    assert "renamed.ci-sandbox.localhost" in done.text
    assert "2 passed" in done.text
    assert "ci-sandbox" not in machine.git(repo, "branch")
    assert not (home / "workspaces" / "ci-sandbox").exists()
    assert not (machine.home / "workspaces").exists()
