import itertools
import json

import pytest

from tests.support import needs


class Desk:
    """Plans features of Compose repos on a machine that has Compose and no Docker, so nothing can be started."""

    def __init__(self, machine):
        self.machine, self._numbers = machine, itertools.count()
        machine.add_to_path(needs.conda_forge("docker-compose"))

    def repo(self, compose, files=None, fragment=None):
        content = {"compose.yaml": compose} if compose else {}
        content |= {".werkmeister/services.yaml": fragment} if fragment else {}
        return self.machine.repo(f"app{next(self._numbers)}", files=content | (files or {}))

    def prepare(self, repo, slug=None, ok=True):
        """The result of the last module, with the warnings of all."""
        slug = slug or repo.name
        result = self.machine.module("workspace", feature=slug, repos=[repo.name], ok=None)
        if "failed" not in result:
            self.machine.module("port_slot", feature=slug)
            warned = result["remarks"]
            result = self.machine.module("stack", feature=slug, start=False, ok=None)
            result["remarks"] += warned
        assert ("failed" not in result) == ok, result.get("msg")
        return result

    def config(self, folder):
        """What Compose itself makes of the files in a folder."""
        return json.loads(self.machine.run("docker-compose", "config", "--format=json", cwd=folder).out)

    def plan(self, compose, files=None, fragment=None):
        """The repo, the result, and the feature's file as Compose reads it."""
        repo = self.repo(compose, files, fragment)
        result = self.prepare(repo)
        return repo, result, self.config(self.machine.workspace(repo.name))


@pytest.fixture
def desk(machine):
    return Desk(machine)
