"""Planning a feature of one repo from values alone. None of the paths here exists."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from werkmeister.base.document import Document
from werkmeister.base.documents import parsing, validation
from werkmeister.base.environment import Environment
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.base.settings import Settings, Slots
from werkmeister.drivers.containers.engine import Engine
from werkmeister.model import intent as intents
from werkmeister.model import registry_schema
from werkmeister.model.cache import CacheHost
from werkmeister.model.feature import Feature
from werkmeister.model.repo_files import RepoPath
from werkmeister.model.stack import Stack
from werkmeister.planning import planner, selection
from werkmeister.planning.caches import detection
from werkmeister.planning.compose.mounts import Worktree
from werkmeister.sources import merging
from werkmeister.sources.fragments import Fragment, RegistryFiles

ACCOUNT = Path("/nonexistent")
HOME, REPO = Home(ACCOUNT / ".werkmeister"), ACCOUNT / "workspace" / "app"
ENV = Environment({"HOME": str(ACCOUNT)}, ACCOUNT)
BASE_PORT, HTTP_PORT = 11100, 11080
SETTINGS = Settings(
    config_file=HOME.path / "config.yaml",
    repos_root=REPO.parent,
    workspaces_root=HOME.path / "workspaces",
    local_domain="localhost",
    http_port=HTTP_PORT,
    subnet_range="10.211.0.0/16",
    slots=Slots(count=26, base_port=BASE_PORT, ports_per_slot=10),
)


def document(source, content, schema):
    """From bytes, text, or the data to write as YAML."""
    content = content if isinstance(content, str | bytes) else yaml.safe_dump(content, sort_keys=False)
    content = content if isinstance(content, bytes) else content.encode()
    return validation.validate(source, *parsing.parse(content, source), schema) if content else Document(source)


@dataclass
class Files:
    """A repo's files, as text by path."""

    texts: dict
    is_shared: bool = False

    def entries(self, folder):
        below = (RepoPath(path).relative_to(folder).parts for path in self.texts if folder in RepoPath(path).parents)
        return {parts[0]: len(parts) > 1 for parts in below}

    def read(self, path):
        return self.texts.get(str(path), "").encode()

    def parsed(self, path, schema):
        return document(str(path), self.read(path), schema).data


@dataclass
class Planned:
    inputs: planner.Inputs
    stack: Stack
    warnings: list

    @property
    def selection(self):
        return self.inputs.selection

    def environment(self, service):
        return self.stack.units[service].environment


def fragment(services, **sections):
    return {"services": services, **sections}


def plan(written, files=None, *, feature="x", local="", home=HOME, volumes=(), **choices):
    """`written` is the repo's fragment, `local` the home's services.local.yaml, and `volumes` those that Docker has."""
    intent = intents.updated(ENV, intents.Intent(feature), choices)
    own = Fragment("app", REPO, document(f"{REPO}/.werkmeister/services.yaml", written, registry_schema.FRAGMENT))
    overrides = document(f"{home.path}/services.local.yaml", local, registry_schema.LOCAL)
    registry = merging.merge(Run(home, ENV, check=True), SETTINGS, RegistryFiles(None, {}, overrides), [own])
    chosen = selection.select(registry, ["app"], intent.services)
    repos = {"app": Files(files or {}, is_shared=intent.standalone)}
    chosen, install_warnings = detection.complete(registry, chosen, repos, intent, home.state)
    workspace = SETTINGS.workspaces_root / feature
    inputs = planner.Inputs(
        home=home,
        env=ENV,
        settings=SETTINGS,
        feature=Feature(feature, feature, workspace),
        intent=intent,
        registry=registry,
        selection=chosen,
        worktrees={"app": Worktree(REPO, REPO, REPO if intent.standalone else workspace / "app", REPO / ".git")},
        data_folder=home.feature(feature) / "data",
        slot=1,
        http_port=HTTP_PORT,
        engine=Engine(in_vm=False),
        cache_host=CacheHost(home, ENV, lambda name: name in volumes),
    )
    stack, warnings = planner.plan(inputs)
    return Planned(inputs, stack, [*install_warnings, *warnings])
