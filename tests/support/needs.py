"""What tests need from the machine. A test that lacks it skips and says why, except in CI, where it fails."""

import functools
import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support import images
from werkmeister.base.environment import Environment
from werkmeister.base.errors import UnavailableError
from werkmeister.drivers.containers import docker as daemon
from werkmeister.drivers.programs import conda

CHECKOUT = Path(__file__).resolve().parents[2]
TOOLS = CHECKOUT / ".tools"


def lacking(reason):
    if os.environ.get("CI"):
        pytest.fail(f"CI must have everything: {reason}")
    pytest.skip(reason)


def program(*names):
    """The path of the first of these that the system has."""
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
    found = (shutil.which(name, path=search) for name in names)
    return next(filter(None, found), None) or lacking(f"{names[0]} is not installed")


def conda_forge(*specs):
    """The bin folder of conda-forge packages, which are installed into the checkout's .tools once."""
    prefix = TOOLS / "+".join(
        "".join(letter for letter in spec if letter.isalnum() or letter in ".-") for spec in specs
    )
    TOOLS.mkdir(exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        try:
            if not conda.is_complete(prefix):
                conda.install(Environment.of_process(), prefix, specs, specs[0])
        except UnavailableError as error:
            lacking(str(error))
    return prefix / "bin"


@functools.cache
def _docker_host():
    return daemon.connect(Environment.of_process()).host


def docker():
    """The real daemon's endpoint."""
    try:
        daemon.Docker(_docker_host(), Environment.of_process()).get("/version")
    except UnavailableError as error:
        lacking(str(error))
    return _docker_host()


def image(name):
    """The tag of one of the test images."""
    docker()
    try:
        return getattr(images, name)()
    except images.Missing as error:
        return lacking(str(error))
