"""Docker's archive calls, which stream a tar file out of a container or into it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from werkmeister.base.errors import WerkmeisterError
from werkmeister.drivers.containers.docker import Docker

_EMPTY_TAR = bytes(1024)


def make_empty_image(docker: Docker, name: str, labels: Mapping[str, str]) -> None:
    with docker.to("make an empty image") as sdk:
        changes = [f"LABEL {key}={value}" for key, value in labels.items()]
        sdk.import_image_from_data(_EMPTY_TAR, repository=name, changes=changes)


def read(docker: Docker, action: str, container: str, path: str, chunk_size: int) -> Iterator[bytes]:
    with docker.to(action) as sdk:
        # Not get_archive, whose answer cannot be closed: Docker would keep the container locked for its reader.
        url, plain = f"{sdk.base_url}/containers/{container}/archive", {"Accept-Encoding": "identity"}
        with sdk.get(url, params={"path": path}, headers=plain, stream=True, timeout=sdk.timeout) as answer:
            if not answer.ok:
                raise WerkmeisterError(f"Could not {action}: {answer.text.strip()}")
            yield from answer.iter_content(chunk_size)


def write(docker: Docker, action: str, container: str, chunks: Iterable[bytes]) -> None:
    """Unpack at the container's root."""
    with docker.to(action) as sdk:
        sdk.put_archive(container, "/", (chunk for chunk in chunks if chunk))
