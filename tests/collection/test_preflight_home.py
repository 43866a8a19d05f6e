import os
from unittest import mock

import pytest

from ansible_collections.werkmeister.sandbox.plugins.plugin_utils import preflight
from werkmeister.base.environment import Environment
from werkmeister.base.home import Home


@pytest.mark.parametrize("name", ["WERKMEISTER_HOME", "WERKMEISTER_CONFIG_FILE", "SANDBOX_CONFIG_FILE", "NEITHER"])
@pytest.mark.parametrize("value", ["~/other/config.yaml", "config.yaml", "near/config.yaml", "/far/config.yaml"])
def test_a_hosts_environment_is_installed_into_the_home_that_the_engine_finds(tmp_path, name, value):
    with mock.patch.dict(os.environ, {"HOME": str(tmp_path), name: value}, clear=True):
        assert preflight._home(None) == Home.find(Environment.of_process()).path
