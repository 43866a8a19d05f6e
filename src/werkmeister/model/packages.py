"""The package managers that the install step knows, and what a repo's lock files say about them."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from werkmeister.base.documents import loading, schemas
from werkmeister.base.errors import InputError
from werkmeister.sources.branch_tree import Folder, Tree, upwards


@dataclass(frozen=True)
class Manager:
    name: str
    """Its program, and also its cache."""
    lock_files: tuple[str, ...]
    command: str
    settings: tuple[str, ...] = (".npmrc",)
    manifest: str = "package.json"
    installs_into: str = "node_modules"
    sign: str = r"\b(node|np[mx]|pnpm|yarn|bun)"
    """What the image or the command of a service in its language tends to hold."""


_PNPM = Manager(
    "pnpm",
    ("pnpm-lock.yaml",),
    "pnpm install --frozen-lockfile --prefer-offline --config.confirmModulesPurge=false",
    (".npmrc", "pnpm-workspace.yaml"),
)
_BUN = Manager("bun", ("bun.lock", "bun.lockb"), "bun install --frozen-lockfile", (".npmrc", "bunfig.toml"))
_YARN = Manager("yarn", ("yarn.lock",), "yarn install --immutable", (".npmrc", ".yarnrc", ".yarnrc.yml"))
_NPM = Manager("npm", ("npm-shrinkwrap.json", "package-lock.json"), "npm ci --prefer-offline --no-audit --no-fund")
VENV = ".venv"
_PYTHON = r"python|pypy|\buv|\.py\b|gunicorn|flask|celery"
_UV = Manager(
    "uv",
    ("uv.lock",),
    "uv sync --frozen --all-packages",
    ("uv.toml", ".python-version"),
    "pyproject.toml",
    VENV,
    _PYTHON,
)
PIP = Manager(
    "pip",
    ("requirements.txt",),
    f"{VENV}/bin/python -m pip install --disable-pip-version-check --no-input",
    (".python-version",),
    "requirements.txt",
    VENV,
    _PYTHON,
)
# The first wins where a folder has several lock files and names no packageManager.
_JAVASCRIPT = (_PNPM, _BUN, _YARN, _NPM)
PROVIDED = tuple(manager.name for manager in (*_JAVASCRIPT, _UV))
"""Those for which a script stands in. Every environment of Python's has its own pip."""
LOCK_FILES = tuple(name for manager in (*_JAVASCRIPT, _UV, PIP) for name in manager.lock_files)

_DEV_REQUIREMENTS = ("requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt")
_INCLUDED = rb"(?m)^[ \t]*(?:-[rc]|--requirement|--constraint)[ \t=]*([^\s#]+)"
_YARN_1 = "yarn install --frozen-lockfile --prefer-offline --non-interactive"
_PNPM_BY_LOCK_VERSION = {b"5": "7", b"6": "8"}
_YARN_BY_LOCK_VERSION = {b"4": "2", b"5": "3", b"6": "3"}
_PNPM_WORKSPACE = schemas.mapping("A pnpm workspace.", packages=schemas.texts("The folders of its packages."))


@dataclass(frozen=True)
class Project:
    """A folder with a lock file."""

    manager: Manager
    folder: Folder
    command: str
    requirement: str
    """What to fetch where the manager is missing."""
    packages: tuple[Folder, ...]
    """The folders that an install fills: its own, and those of a monorepo's packages."""
    runs_from_cache: bool = False
    """Whether what is installed stops working when the cache is emptied."""
    is_plug_and_play: bool = False
    included: tuple[Folder, ...] = ()
    """Further files that say what to install."""


def _manifest(tree: Tree, folder: Folder) -> dict[str, Any]:
    """A broken one is for the package manager to explain."""
    with suppress(ValueError):
        if isinstance(found := json.loads(tree.read(folder / "package.json")), dict):
            return found
    return {}


def _package_globs(tree: Tree, folder: Folder, manager: Manager, manifest: dict[str, Any]) -> list[str]:
    written = manifest.get("workspaces")
    if manager is _PNPM:
        path, written = folder / "pnpm-workspace.yaml", None
        with suppress(InputError):
            written = loading.from_content(
                tree.run, str(tree.checkout.source / path), tree.read(path), _PNPM_WORKSPACE
            ).data
    globs = written.get("packages") if isinstance(written, dict) else written
    return [glob for glob in globs if isinstance(glob, str)] if isinstance(globs, list) else []


def _packages(tree: Tree, folder: Folder, globs: list[str]) -> tuple[Folder, ...]:
    left_out = [str(folder / glob[1:]) for glob in globs if glob.startswith("!")]
    found = (path.parent for glob in globs if glob[:1] != "!" for path in tree.find(folder, f"{glob}/package.json"))
    kept = (path for path in found if not any(fnmatchcase(str(path), glob) for glob in left_out))
    return tuple(dict.fromkeys((folder, *kept)))


def _version(tree: Tree, folder: Folder, manager: Manager) -> str:
    """The major version that wrote the lock file."""
    if manager is _PNPM:
        found = re.search(rb"lockfileVersion: ['\"]?(\d+)", tree.read(folder / "pnpm-lock.yaml")[:2000])
        return _PNPM_BY_LOCK_VERSION.get(found[1] if found else b"", "10")
    if manager is _YARN:
        found = re.search(rb"__metadata:\s+version: (\d+)", tree.read(folder / "yarn.lock")[:2000])
        return _YARN_BY_LOCK_VERSION.get(found[1], "4") if found else "1"
    return "1"


def _pip(tree: Tree, folder: Folder) -> Project:
    """The files go in one by one, since pip wants hashes for all packages of a run or for none."""
    names = [name for name in (PIP.manifest, *_DEV_REQUIREMENTS) if name in tree.entries(folder)]
    included = [folder / name for name in names]
    for path in included:
        written = re.findall(_INCLUDED, tree.read(path).removeprefix(b"\xef\xbb\xbf"))
        named = {Folder(os.path.normpath(path.parent / os.fsdecode(name))) for name in written}
        included += sorted(each for each in named.difference(included) if each.parts[:1] not in (("..",), ("/",)))
    command = " && ".join(f"{PIP.command} -r {name}" for name in names)
    return Project(PIP, folder, command, "", (folder,), included=tuple(included))


def _javascript(tree: Tree, folder: Folder, locked: list[Manager]) -> Project:
    manifest = _manifest(tree, folder)
    named, _at, pinned = str(manifest.get("packageManager")).partition("@")
    manager = next((each for each in locked if each.name == named), locked[0])
    exact = re.match(r"\d+\.\d+\.\d+(-[\w.]+)?", pinned) if manager.name == named else None
    version = exact[0] if exact else _version(tree, folder, manager)
    packages = _packages(tree, folder, _package_globs(tree, folder, manager, manifest))
    if manager is not _YARN:
        return Project(manager, folder, manager.command, f"{manager.name}@{version}", packages)
    if version.partition(".")[0] == "1":
        return Project(manager, folder, _YARN_1, f"yarn@{version}", packages)
    is_pnp = not re.search(rb"(?m)^nodeLinker: *['\"]?(node-modules|pnpm)", tree.read(folder / ".yarnrc.yml"))
    return Project(manager, folder, manager.command, f"@yarnpkg/cli-dist@{version}", packages, is_pnp, is_pnp)


def projects(tree: Tree, path: str) -> list[Project]:
    """For JavaScript and for Python, the nearest lock file in a service's folder or above it."""
    listings = {folder: tree.entries(folder) for folder in upwards(path)}

    def nearest(*managers: Manager) -> tuple[Folder, list[Manager]] | None:
        for folder, names in listings.items():
            if locked := [each for each in managers if each.manifest in names and names.keys() & each.lock_files]:
                return folder, locked
        return None

    found = [_javascript(tree, *place)] if (place := nearest(*_JAVASCRIPT)) else []
    # Below a uv.lock, a requirements.txt is an export of it.
    if place := nearest(_UV):
        found.append(Project(_UV, place[0], _UV.command, "uv", (place[0],), runs_from_cache=True))
    # A front end in a folder of a Python project has no use for that project's packages.
    elif (place := nearest(PIP)) and not any(place[0] in other.folder.parents for other in found):
        found.append(_pip(tree, place[0]))
    return found
