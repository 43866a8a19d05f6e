"""What a repo's lock files say: which package manager installs what, and where."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from werkmeister.base.documents import schemas
from werkmeister.model import repo_files, toolchains
from werkmeister.model.repo_files import RepoFiles, RepoPath
from werkmeister.model.toolchains import PackageManager

_INCLUDED = re.compile(r"^[ \t]*(?:-[rc]|--requirement|--constraint)[ \t=]*([^\s#]+)", re.MULTILINE | re.ASCII)
_WITHOUT_PLUG_AND_PLAY = rb"(?m)^nodeLinker: *['\"]?(node-modules|pnpm)"
_WORKSPACE = schemas.mapping("A pnpm workspace.", packages=schemas.texts("The folders of its packages."))
_HEAD = 2000
"""How much of a lock file is searched for the version of its format."""


@dataclass(frozen=True)
class LockedFolder:
    """A folder with a lock file."""

    manager: PackageManager
    folder: RepoPath
    command: str
    requirement: str
    """What to fetch where the manager is missing."""
    packages: tuple[RepoPath, ...]
    """The folders that an install fills: its own, and those of a monorepo's packages."""
    is_plug_and_play: bool = False
    included: tuple[RepoPath, ...] = ()
    """Further files that say what to install."""

    @property
    def installs_into(self) -> str:
        return self.manager.language.installs_into

    @property
    def runs_from_cache(self) -> bool:
        return self.manager.install.runs_from_cache or self.is_plug_and_play


def _package_json(files: RepoFiles, folder: RepoPath) -> Mapping[str, Any]:
    """A broken one is for the package manager to explain."""
    with suppress(ValueError):
        if isinstance(found := json.loads(files.read(folder / "package.json")), dict):
            return found
    return {}


def _packages(files: RepoFiles, folder: RepoPath, workspaces: Any) -> tuple[RepoPath, ...]:
    """`workspaces` is a list of globs, or a map that has one under `packages`."""
    listed = workspaces.get("packages") if isinstance(workspaces, dict) else workspaces
    globs = [glob for glob in listed if isinstance(glob, str)] if isinstance(listed, list) else []
    left_out = [str(folder / glob[1:]) for glob in globs if glob.startswith("!")]
    manifests = (f"{glob}/package.json" for glob in globs if not glob.startswith("!"))
    found = (path.parent for pattern in manifests for path in repo_files.find(files, folder, pattern))
    kept = (path for path in found if not any(fnmatchcase(str(path), glob) for glob in left_out))
    return tuple(dict.fromkeys((folder, *kept)))


def _major_version(files: RepoFiles, folder: RepoPath, manager: PackageManager) -> str:
    versions = manager.install.versions
    found = versions.pattern and re.search(versions.pattern, files.read(folder / manager.lock_files[0])[:_HEAD])
    return versions.by_format.get(found[1] if found else b"", versions.latest)


def _javascript(files: RepoFiles, folder: RepoPath, locked: Sequence[PackageManager]) -> LockedFolder:
    """`packageManager` in package.json chooses among several lock files, and pins the version."""
    manifest = _package_json(files, folder)
    named, _at, pinned = str(manifest.get("packageManager")).partition("@")
    manager = next((each for each in locked if each.name == named), locked[0])
    exact = re.match(r"\d+\.\d+\.\d+(-[\w.]+)?", pinned) if manager.name == named else None
    version = exact[0] if exact else _major_version(files, folder, manager)
    if manager.install.version_1 and version.partition(".")[0] == "1":
        manager = replace(manager, install=manager.install.version_1)
    install = manager.install
    own_list = install.workspace_file
    workspaces = files.parsed(folder / own_list, _WORKSPACE) if own_list else manifest.get("workspaces")
    is_pnp = install.has_plug_and_play and not re.search(_WITHOUT_PLUG_AND_PLAY, files.read(folder / ".yarnrc.yml"))
    requirement = install.requirement.format(version=version)
    return LockedFolder(manager, folder, install.command, requirement, _packages(files, folder, workspaces), is_pnp)


def _requirements(files: RepoFiles, folder: RepoPath, manager: PackageManager) -> LockedFolder:
    """The files go in one by one, since pip wants hashes for all packages of a run or for none."""
    names = [name for name in manager.install.requirement_files if name in files.entries(folder)]
    included = [folder / name for name in names]
    for path in included:
        written = _INCLUDED.findall(files.read(path).decode("utf-8-sig", "surrogateescape"))
        named = {RepoPath(os.path.normpath(path.parent / name)) for name in written}
        included += sorted(each for each in named.difference(included) if each.parts[:1] not in (("..",), ("/",)))
    command = " && ".join(f"{manager.install.command} -r {name}" for name in names)
    return LockedFolder(manager, folder, command, manager.install.requirement, (folder,), included=tuple(included))


def _nearest(
    files: RepoFiles, path: str, managers: Sequence[PackageManager]
) -> tuple[RepoPath, list[PackageManager]] | None:
    for folder in repo_files.upwards(path):
        names = files.entries(folder).keys()
        if locked := [each for each in managers if each.install.manifest in names and names & each.lock_files]:
            return folder, locked
    return None


def locked_folders(files: RepoFiles, path: str) -> list[LockedFolder]:
    """For each language, the lock file that counts for a service's folder: one in that folder, or above it."""
    managers = toolchains.package_managers()
    javascript = [manager for manager in managers if manager.language is toolchains.JAVASCRIPT]
    found = {}
    if place := _nearest(files, path, javascript):
        found[toolchains.JAVASCRIPT] = _javascript(files, *place)
    # Elsewhere the better lock file wins even from further up: below a uv.lock, a requirements.txt is its export.
    for manager in managers:
        if manager.language in found or not (place := _nearest(files, path, [manager])):
            continue
        folder, install = place[0], manager.install
        if not install.requirement_files:
            found[manager.language] = LockedFolder(manager, folder, install.command, install.requirement, (folder,))
        # A front end in a folder of a Python project has no use for that project's packages.
        elif not any(folder in other.folder.parents for other in found.values()):
            found[manager.language] = _requirements(files, folder, manager)
    return list(found.values())
