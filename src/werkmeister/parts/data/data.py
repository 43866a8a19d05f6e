"""One feature's data: its own volumes and its services' data folders. Shared volumes and caches are not."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from werkmeister.base import files
from werkmeister.base.errors import RefusedError, UnavailableError, attempting
from werkmeister.base.runs import Run
from werkmeister.drivers.containers import docker as daemon
from werkmeister.drivers.containers import labels, ownership
from werkmeister.drivers.containers.docker import Docker
from werkmeister.model.stack import RuntimeKind
from werkmeister.parts.data import folders
from werkmeister.parts.data.copier import Copier
from werkmeister.parts.data.streaming import copy_all
from werkmeister.records import data_parts, stack_records
from werkmeister.records.data_parts import Part, Reader, Stream

_COMPOSE = "com.docker.compose."
_SET_ANEW = (_COMPOSE, "com.werkmeister.")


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
        stack = stack_records.stack(self.run.home, self.slug)
        if stack_records.facts(self.run.home, self.slug).uses_docker:
            return True
        # Plain `docker compose up` may have started a feature that was only prepared.
        try:
            return bool(stack and stack.running_in(RuntimeKind.CONTAINER) and self.docker.volumes(self.labels))
        except UnavailableError:
            return False

    def _volumes(self) -> dict[str, dict[str, Any]]:
        """Docker's description of each, by its key."""
        query = json.dumps({"label": [f"{key}={value}" for key, value in self.labels.items()]})
        rows = self.docker.get("/volumes", filters=query)["Volumes"] if self.uses_docker else None
        found = {}
        for row in sorted(rows or (), key=lambda row: str(row["Name"])):
            key = row["Labels"].get(f"{_COMPOSE}volume") or row["Name"].removeprefix(f"{self.project}_")
            # Such a volume only stands for a folder, a share or memory. Deleting it would not empty that.
            if row["Driver"] != "local" or row.get("Options"):
                self.run.warn(f"The volume {key} has its own driver or options, so snapshots and forks leave it out.")
            else:
                found[key] = row
        return found

    def _folders(self) -> list[Path]:
        with attempting(f"list {self.folder}"):
            found = sorted(self.folder.iterdir()) if self.folder.is_dir() else []
            return [path for path in found if path.is_dir() and not path.is_symlink() and not folders.is_empty(path)]

    def parts(self) -> list[Part]:
        """What there is now. A folder with nothing in it is no data."""
        found = []
        for key, row in self._volumes().items():
            own = {name: text for name, text in row["Labels"].items() if not name.startswith(_SET_ANEW)}
            found.append(Part("volume", key, own))
        return [*found, *(Part("folder", path.name) for path in self._folders())]

    def with_owners(self, found: Sequence[Part]) -> list[Part]:
        """Mark the folders that need Docker. It reads them whole, so their writers must have stopped."""
        contained = self.uses_docker
        return [
            replace(part, foreign=contained and part.kind == "folder" and folders.is_foreign(self.folder / part.key))
            for part in found
        ]

    def _users(self) -> list[tuple[dict[str, Any], str, bool]]:
        """Each container that has one of the volumes, with that volume and whether it may write there."""
        names = [row["Name"] for row in self._volumes().values()]
        rows = self.docker.get("/containers/json", all="1", filters=json.dumps({"volume": names})) if names else []
        mounts = ((row, mount) for row in rows for mount in row["Mounts"] if mount.get("Name") in names)
        return [(row, mount["Name"], mount["RW"]) for row, mount in mounts]

    def _is_ours(self, container: dict[str, Any]) -> bool:
        return bool(self.labels.items() <= (container["Labels"] or {}).items())

    def writers(self, found: Sequence[Part]) -> set[str]:
        """The services that can write to these parts."""
        contained = (row for row, _volume, writes in self._users() if writes and self._is_ours(row))
        names = {row["Labels"].get(labels.SERVICE, "") for row in contained}
        return names | {part.key for part in found if part.kind == "folder"}

    def refuse_other_users(self, *, replacing: bool) -> None:
        """Only services can be stopped and brought back: not a one-off command, nor somebody else's container."""
        for row, volume, writes in self._users():
            ours, runs = self._is_ours(row), row["State"] == "running"
            if ours and row["Labels"].get(f"{_COMPOSE}oneoff") != "True":
                continue
            if (runs and (writes or replacing)) or (replacing and not ours):
                fix = "Let it finish or stop it" if ours or not replacing else "Remove that container"
                raise RefusedError(
                    f"The container {row['Names'][0][1:]} uses the volume {volume}, and is not one of the "
                    f"feature's services. {fix}, and try again."
                )

    def read(self, part: Part) -> Stream:
        if part.kind == "volume":
            return self.copier.read("volume", self._volumes()[part.key]["Name"])
        path = self.folder / part.key
        return self.copier.read("bind", str(path)) if part.foreign else folders.pack(path)

    def keep(self, found: Sequence[Part], folder: Path) -> list[Part]:
        """Copy parts into files."""
        return copy_all(found, self.read, partial(data_parts.keep, folder=folder))

    def clear(self) -> None:
        """Delete it all, with the stopped containers that would keep Docker from deleting a volume."""
        for container in {row["Id"] for row, _volume, _writes in self._users() if self._is_ours(row)}:
            with self.docker.to("remove a stopped container", gone_is_fine=True) as sdk:
                sdk.remove_container(container, force=True)
        for row in self._volumes().values():
            with self.docker.to(f"delete the volume {row['Name']}", gone_is_fine=True) as sdk:
                sdk.remove_volume(row["Name"])
        for path in self._folders():
            stack = stack_records.stack(self.run.home, self.slug)
            ownership.remove(self.run.env, path, stack.compose_file if stack else None)

    def _fill(self, part: Part, chunks: Stream) -> None:
        path = self.folder / part.key
        if part.kind == "volume":
            name = f"{self.project}_{part.key}"
            # With Compose's own labels, so that it takes the volume as one that it made.
            marks = {**part.labels, **self.labels, f"{_COMPOSE}project": self.project, f"{_COMPOSE}volume": part.key}
            with self.docker.to(f"create the volume {name}") as sdk:
                if not self.labels.items() <= (sdk.create_volume(name, labels=marks)["Labels"] or {}).items():
                    raise RefusedError(f"The volume {name} exists, and Werkmeister did not make it. Remove it.")
            self.copier.fill("volume", name, chunks)
        elif part.foreign and self.uses_docker:
            with attempting(f"create {path}"):
                path.mkdir(parents=True, exist_ok=True)
            self.copier.fill("bind", str(path), chunks)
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
