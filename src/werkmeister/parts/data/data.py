"""One feature's data: its own volumes and its services' data folders. Shared volumes and caches are not."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from werkmeister.base import files
from werkmeister.base.errors import RefusedError, attempting
from werkmeister.base.runs import Run
from werkmeister.drivers.containers import docker as daemon
from werkmeister.drivers.containers import labels, ownership
from werkmeister.drivers.containers.docker import Docker
from werkmeister.drivers.containers.objects import Container, Volume
from werkmeister.parts.data import folders
from werkmeister.parts.data.copier import Copier
from werkmeister.parts.data.streaming import copy_all
from werkmeister.parts.stack.container_project import Project
from werkmeister.records import data_parts, stack_records
from werkmeister.records.data_parts import Part, Reader, Stream

_SET_ANEW = (labels.COMPOSE, "com.werkmeister.")


class Data:
    def __init__(self, run: Run, slug: str) -> None:
        self.run, self.slug = run, slug
        self.project = f"{run.home.prefix}-{slug}"
        self.folder = stack_records.data_folder(run.home, slug)
        self.labels = labels.of(run.home, slug)

    @cached_property
    def docker(self) -> Docker:
        return daemon.connect(self.run.env)

    @cached_property
    def copier(self) -> Copier:
        return Copier(self.docker, self.run.home, self.slug)

    @property
    def uses_docker(self) -> bool:
        stack, facts = stack_records.stack(self.run.home, self.slug), stack_records.facts(self.run.home, self.slug)
        return Project(self.run, stack, facts).was_started if stack else facts.uses_docker

    def _volumes(self) -> dict[str, Volume]:
        """By their keys in the Compose file."""
        volumes, found = self.docker.volumes(self.labels) if self.uses_docker else {}, {}
        for name, volume in sorted(volumes.items()):
            key = volume.labels.get(labels.COMPOSE_VOLUME) or name.removeprefix(f"{self.project}_")
            if volume.is_plain:
                found[key] = volume
            else:
                self.run.warn(f"The volume {key} has its own driver or options, so snapshots and forks leave it out.")
        return found

    def _folders(self) -> list[Path]:
        with attempting(f"list {self.folder}"):
            found = sorted(self.folder.iterdir()) if self.folder.is_dir() else []
            return [path for path in found if path.is_dir() and not path.is_symlink() and not folders.is_empty(path)]

    def parts(self) -> list[Part]:
        """What there is now. A folder with nothing in it is no data."""
        found = []
        for key, volume in self._volumes().items():
            own = {name: text for name, text in volume.labels.items() if not name.startswith(_SET_ANEW)}
            found.append(Part("volume", key, own))
        return [*found, *(Part("folder", path.name) for path in self._folders())]

    def with_owners(self, found: Sequence[Part]) -> list[Part]:
        """Mark the folders that need Docker. It reads them whole, so their writers must have stopped."""
        contained = self.uses_docker
        return [
            replace(part, foreign=contained and part.kind == "folder" and folders.is_foreign(self.folder / part.key))
            for part in found
        ]

    def _users(self) -> list[tuple[Container, str, bool]]:
        """Each container that has one of the volumes, with that volume and whether it may write there."""
        names = [volume.name for volume in self._volumes().values()]
        containers = self.docker.containers_with(names) if names else []
        return [(each, name, writes) for each in containers for name, writes in each.volumes.items() if name in names]

    def writers(self, found: Sequence[Part]) -> set[str]:
        """The services that can write to these parts."""
        contained = (each for each, _volume, writes in self._users() if writes and each.has_labels(self.labels))
        names = {container.labels.get(labels.SERVICE, "") for container in contained}
        return names | {part.key for part in found if part.kind == "folder"}

    def refuse_other_users(self, *, replacing: bool) -> None:
        """Only services can be stopped and brought back: not a one-off command, nor somebody else's container."""
        for container, volume, writes in self._users():
            ours = container.has_labels(self.labels)
            if ours and not container.is_one_off:
                continue
            if (container.is_running and (writes or replacing)) or (replacing and not ours):
                fix = "Let it finish or stop it" if ours or not replacing else "Remove that container"
                raise RefusedError(
                    f"The container {container.name} uses the volume {volume}, and is not one of the "
                    f"feature's services. {fix}, and try again."
                )

    def read(self, part: Part) -> Stream:
        if part.kind == "volume":
            return self.copier.read(self._volumes()[part.key].name, is_volume=True)
        path = self.folder / part.key
        return self.copier.read(str(path), is_volume=False) if part.foreign else folders.pack(path)

    def keep(self, found: Sequence[Part], folder: Path) -> list[Part]:
        """Copy parts into files."""
        return copy_all(found, self.read, partial(data_parts.keep, folder=folder))

    def clear(self) -> None:
        """Delete it all, with the stopped containers that would keep Docker from deleting a volume."""
        for container in {each.id for each, _volume, _writes in self._users() if each.has_labels(self.labels)}:
            self.docker.remove("remove a stopped container", container)
        for volume in self._volumes().values():
            self.docker.remove_volume(volume.name)
        for path in self._folders():
            stack = stack_records.stack(self.run.home, self.slug)
            ownership.remove(self.run.env, path, stack.compose_file if stack else None)

    def _fill(self, part: Part, chunks: Stream) -> None:
        path = self.folder / part.key
        if part.kind == "volume":
            name = f"{self.project}_{part.key}"
            # With Compose's own labels, so that it takes the volume as one that it made.
            marks = {
                **part.labels,
                **self.labels,
                labels.COMPOSE_PROJECT: self.project,
                labels.COMPOSE_VOLUME: part.key,
            }
            if not self.labels.items() <= self.docker.create_volume(name, marks).labels.items():
                raise RefusedError(f"The volume {name} exists, and Werkmeister did not make it. Remove it.")
            self.copier.fill(name, chunks, is_volume=True)
        elif part.foreign and self.uses_docker:
            with attempting(f"create {path}"):
                path.mkdir(parents=True, exist_ok=True)
            self.copier.fill(str(path), chunks, is_volume=False)
        else:
            files.remove(path)
            folders.unpack(chunks, path)

    def fill(self, wanted: Sequence[Part], read: Reader) -> None:
        """Make parts that are not there."""
        if any(part.kind == "volume" for part in wanted):
            self.copier.provide_image()
        copy_all(wanted, read, self._fill)
        stack = stack_records.stack(self.run.home, self.slug)
        for folder in stack.folders if stack else ():
            if Path(folder).parent == self.folder:
                with attempting(f"create {folder}"):
                    os.makedirs(folder, exist_ok=True)
