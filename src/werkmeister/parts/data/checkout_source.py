"""The data in the user's own checkout, as something to seed a feature from. It is only read."""

from __future__ import annotations

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from werkmeister.base.errors import InputError, RefusedError
from werkmeister.base.runs import Run
from werkmeister.model import data_places
from werkmeister.model.data_places import Coverage, overlap, repo_of
from werkmeister.model.stack import RuntimeKind, Stack
from werkmeister.parts.data import repo_parts, transfers
from werkmeister.parts.data.data import Data
from werkmeister.records.data_files import DataFiles
from werkmeister.records.data_parts import Part, PartKind, Stream
from werkmeister.sources.checkouts import Checkout


class CheckoutSource:
    """What is data there is what would be data in the feature's worktree."""

    def __init__(self, run: Run, checkout: Checkout, stack: Stack) -> None:
        self.name, self.folder = checkout.name, checkout.source
        self._target = Data(run, stack.slug, stack)
        self._has_containers = bool(stack.running_in(RuntimeKind.CONTAINER))
        self._store_keys = data_places.store_keys(stack)
        ours = self._target.in_repos
        planned = {key: reason for key, reason in ours.planned.items() if repo_of(key) == self.name}
        self._files = DataFiles(run, ours.workspace, {self.name: self.folder}, planned)

    def _refuse_running_store(self, folder: Path) -> None:
        """Its files would be copied half written, and the user's own containers are not ours to stop."""
        spellings = (str(folder), os.path.realpath(folder))
        for container in self._target.docker.containers():
            inside = (source for source in container.binds for each in spellings if Path(source).is_relative_to(each))
            if container.is_awake and any(inside):
                raise RefusedError(
                    f"The container {container.name} is using {folder}, so a copy would not be consistent. "
                    "Stop it, and try again."
                )

    def parts(self) -> list[Part]:
        data = self._files
        found = [repo_parts.at(data, key) for key in data.filled()]
        if not found:
            raise InputError(
                f'"data_from" is "repo:{self.name}", but {self.folder} has no data: no ignored SQLite file, '
                "no store's folder, and nothing that a service names under `data`."
            )
        if not self._has_containers:
            return found
        for part in found:
            if part.kind == PartKind.TREE and any(overlap(part.key, key) for key in self._store_keys):
                self._refuse_running_store(data.path(part.key))
        return [replace(part, foreign=repo_parts.is_foreign(data, part)) for part in found]

    def _read(self, part: Part) -> Stream:
        return repo_parts.read(self._files, part, self._target.slug, self._target.copier if part.foreign else None)

    def opened(self, parts: list[Part]) -> transfers.Source:
        return nullcontext(transfers.Offer(parts, self._read, Coverage()))
