import subprocess
from unittest import mock

import pytest


@pytest.fixture(autouse=True)
def no_programs():
    with mock.patch.object(subprocess, "Popen", side_effect=AssertionError("planning starts no program")):
        yield
