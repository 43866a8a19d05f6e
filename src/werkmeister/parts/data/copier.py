"""Reading and filling volumes through Docker's archive calls.

Those need a container that has the volume, but not a running one. So its image is empty and made on the
spot: nothing is pulled, no service's image needs a shell, and no volume's path on the host is touched.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from werkmeister.base.errors import WerkmeisterError
from werkmeister.base.home import Home
from werkmeister.drivers.containers import labels
from werkmeister.drivers.containers.docker import Docker
from werkmeister.records.data_parts import CHUNK, ROOT, Stream

ROLE = "copier"
_EMPTY_TAR = bytes(1024)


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
            with self.docker.to("make an empty image") as sdk:
                mark = f"LABEL {labels.HOME}={self.home.id}"
                sdk.import_image_from_data(_EMPTY_TAR, repository=self._image, changes=[mark])

    def _remove(self, container: str) -> None:
        with self.docker.to("remove a container that copied data", gone_is_fine=True) as sdk:
            sdk.remove_container(container, force=True)

    def sweep(self) -> None:
        """Remove what a killed run left. Docker first ends any copy that is still going into it."""
        for container in self.docker.containers(self._labels):
            self._remove(container.id)

    @contextmanager
    def _holding(self, kind: str, source: str) -> Iterator[str]:
        self.provide_image()
        config = {"Mounts": [{"Type": kind, "Source": source, "Target": f"/{ROOT}"}], "NetworkMode": "none"}
        with self.docker.to(f"open {source}") as sdk:
            made = sdk.create_container(self._image, ["never-started"], labels=dict(self._labels), host_config=config)
        try:
            yield made["Id"]
        finally:
            self._remove(made["Id"])

    def read(self, kind: str, source: str) -> Stream:
        """`kind` is "volume" or "bind"."""
        with self._holding(kind, source) as container, self.docker.to(f"read {source}") as sdk:
            # Not get_archive, whose answer cannot be closed: Docker would keep the container locked for its reader.
            url, plain = f"{sdk.base_url}/containers/{container}/archive", {"Accept-Encoding": "identity"}
            with sdk.get(url, params={"path": f"/{ROOT}"}, headers=plain, stream=True, timeout=sdk.timeout) as answer:
                if not answer.ok:
                    raise WerkmeisterError(f"Could not read {source}: {answer.text.strip()}")
                yield from answer.iter_content(CHUNK)

    def fill(self, kind: str, target: str, chunks: Iterator[bytes]) -> None:
        with self._holding(kind, target) as container, self.docker.to(f"fill {target}") as sdk:
            sdk.put_archive(container, "/", (chunk for chunk in chunks if chunk))
