"""The seam to the Docker daemon."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from werkmeister.base import files, unix_http
from werkmeister.base.environment import Environment
from werkmeister.base.errors import UnavailableError, WerkmeisterError

if TYPE_CHECKING:
    from docker import APIClient

_TIMEOUT = 20


@dataclass(frozen=True)
class Container:
    id: str
    name: str
    image: str
    state: str
    status: str
    labels: Mapping[str, str]

    @property
    def is_one_off(self) -> bool:
        return self.labels.get("com.docker.compose.oneoff") == "True"


def _filters(labels: Mapping[str, str] | None) -> str:
    return json.dumps({"label": [f"{key}={value}" for key, value in (labels or {}).items()]})


@dataclass(frozen=True)
class Docker:
    host: str
    env: Environment

    def _unreachable(self, cause: object) -> UnavailableError:
        if isinstance(cause, PermissionError):
            return UnavailableError(f"This user may not use Docker at {self.host}. Add the user to the docker group.")
        return UnavailableError(f"Docker does not answer at {self.host} ({cause}). Start Docker, or install it.")

    @cached_property
    def _sdk(self) -> APIClient:
        import docker
        from docker.utils import kwargs_from_env

        settings = kwargs_from_env({**self.env.variables, "DOCKER_HOST": self.host})
        try:
            return docker.APIClient(version="auto", timeout=300, max_pool_size=32, **settings)
        except docker.errors.DockerException as error:
            raise self._unreachable(error) from error

    @contextmanager
    def to(self, action: str, *, gone_is_fine: bool = False) -> Iterator[APIClient]:
        """The SDK's client, with its errors turned into ours."""
        import docker

        try:
            yield self._sdk
        except docker.errors.APIError as error:
            if not (gone_is_fine and error.status_code == 404):
                raise WerkmeisterError(f"Could not {action}: {error.explanation or error}") from error
        except OSError as error:
            raise UnavailableError(f"Could not {action}: {self._unreachable(error)}") from error

    def get(self, path: str, **query: str) -> Any:
        """Read from the API; None if there is no such thing.

        Over a unix socket this does without the SDK, which takes 0.3 s to import.
        """
        target = f"{path}?{urlencode(query)}"
        try:
            if self.host.startswith("unix://"):
                status, body = unix_http.request(self.host.removeprefix("unix://"), "GET", target, timeout=_TIMEOUT)
            else:
                answer = self._sdk.get(self._sdk.base_url + target, timeout=_TIMEOUT)
                status, body = answer.status_code, answer.content
        except OSError as error:
            raise self._unreachable(error if isinstance(error, PermissionError) else error.strerror or error) from error
        if status not in (200, 404):
            raise UnavailableError(f"Docker at {self.host} answered {status}: {body.decode(errors='replace').strip()}")
        return json.loads(body) if status == 200 else None

    def containers(self, labels: Mapping[str, str] | None = None) -> list[Container]:
        return [
            Container(
                row["Id"],
                (row["Names"] or ["/"])[0][1:],
                row["Image"],
                row["State"],
                row["Status"],
                row["Labels"] or {},
            )
            for row in self.get("/containers/json", all="1", filters=_filters(labels))
        ]

    def networks(self, labels: Mapping[str, str] | None = None) -> list[dict[str, Any]]:
        return list(self.get("/networks", filters=_filters(labels)))

    def volumes(self, labels: Mapping[str, str] | None = None) -> dict[str, dict[str, str]]:
        """The labels of each volume, by its name."""
        rows = self.get("/volumes", filters=_filters(labels))["Volumes"] or ()
        return {row["Name"]: row["Labels"] or {} for row in rows}

    def tags(self, labels: Mapping[str, str]) -> list[str]:
        rows = self.get("/images/json", filters=_filters(labels))
        return [tag for row in rows for tag in row["RepoTags"] or () if tag != "<none>:<none>"]

    def image(self, name: str) -> dict[str, Any] | None:
        """An image's config, if the image is here."""
        found = self.get(f"/images/{name}/json")
        return None if found is None else dict(found.get("Config") or {})


def config_folder(env: Environment) -> Path:
    return env.absolute(env.get("DOCKER_CONFIG", "~/.docker"))


def _context_host(env: Environment) -> str | None:
    folder = config_folder(env)
    try:
        name = env.get("DOCKER_CONTEXT")
        name = name or json.loads(files.read_text(folder / "config.json") or "{}").get("currentContext")
        if not name or name == "default":
            return None
        meta = folder / "contexts" / "meta" / hashlib.sha256(name.encode()).hexdigest() / "meta.json"
        return str(json.loads(files.read_text(meta) or "")["Endpoints"]["docker"]["Host"])
    except (ValueError, LookupError, AttributeError) as error:
        raise UnavailableError(f"Docker's context cannot be read from {folder}. Check `docker context ls`.") from error


def connect(env: Environment) -> Docker:
    """The daemon that the docker command would use. Nothing is asked of it yet."""
    return Docker(env.get("DOCKER_HOST") or _context_host(env) or "unix:///var/run/docker.sock", env)
