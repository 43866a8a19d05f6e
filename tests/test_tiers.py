import os
import subprocess

import pytest

from tests.support import needs


@pytest.mark.parametrize(
    ("ask", "argument", "mark"),
    [
        (needs.image, "busybox", "docker"),
        (needs.root, "mount a disk", "root"),
        (needs.program, "chromium", "browser"),
        (needs.conda_forge, "bun", "installs"),
    ],
)
def test_a_test_of_the_first_tier_that_asks_for_more_fails_and_is_told_its_mark(ask, argument, mark):
    with pytest.raises(pytest.fail.Exception, match=f"@pytest.mark.{mark}"):
        ask(argument)


def test_a_program_that_a_test_of_the_first_tier_starts_is_given_no_docker():
    host = subprocess.check_output(["printenv", "DOCKER_HOST"], text=True).strip()
    assert host.startswith("unix://")
    assert not os.path.exists(host.removeprefix("unix://"))
