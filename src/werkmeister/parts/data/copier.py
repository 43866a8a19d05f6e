"""Reading and filling volumes through Docker's archive calls.

Those need a container that has the volume, but not a running one. So its image is empty and made on the
spot: nothing is pulled, no service's image needs a shell, and no volume's path on the host is touched.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from werkmeister.base.home import Home
from werkmeister.drivers.containers import archives, labels
from werkmeister.drivers.containers.docker import Docker
from werkmeister.drivers.containers.objects import Job, Mount
from werkmeister.records.data_parts import CHUNK, ROOT, Stream

ROLE = "copier"


@dataclass(frozen=True)
class Copier:
    docker: Docker
    home: Home
    slug: str

    @property
    def _image(self) -> str:
        return f"{self.home.prefix}.{ROLE}"

    @property
    def _labels(self) -> Mapping[str, str]:
        return {**labels.of(self.home, self.slug), labels.ROLE: ROLE}

    def provide_image(self) -> None:
        if self.docker.image(self._image) is None:
            archives.make_empty_image(self.docker, self._image, labels.of(self.home))

    def _remove(self, container: str) -> None:
        self.docker.remove("remove a container that copied data", container)

    def sweep(self) -> None:
        """Remove what a killed run left. Docker first ends any copy that is still going into it."""
        for container in self.docker.containers(self._labels):
            self._remove(container.id)

    @contextmanager
    def _container_with(self, source: str, *, is_volume: bool) -> Iterator[str]:
        self.provide_image()
        job = Job(self._image, ["never-started"], Mount(source, f"/{ROOT}", is_volume), labels=self._labels)
        container = self.docker.create(f"open {source}", job)
        try:
            yield container
        finally:
            self._remove(container)

    def read(self, source: str, *, is_volume: bool) -> Stream:
        """`source` is a volume's name, or else a folder."""
        with self._container_with(source, is_volume=is_volume) as container:
            yield from archives.read(self.docker, f"read {source}", container, f"/{ROOT}", CHUNK)

    def fill(self, target: str, chunks: Iterator[bytes], *, is_volume: bool) -> None:
        with self._container_with(target, is_volume=is_volume) as container:
            archives.write(self.docker, f"fill {target}", container, chunks)
