"""Where each service is, as seen from the host and from inside the feature's containers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

from werkmeister.base import names
from werkmeister.base.documents import formats
from werkmeister.model.registry import Service

HOST_GATEWAY = "host.docker.internal"
_THIS_MACHINE = ("localhost", "127.0.0.1", "[::1]", HOST_GATEWAY)
USUAL_PORTS = {"postgres": 5432, "redis": 6379}
SHORTHANDS = {"postgres": "DATABASE_URL", "redis": "REDIS_URL"}


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    pattern: str

    @property
    def url(self) -> str:
        return self.pattern.replace("{host}", self.host).replace("{port}", str(self.port))

    def moved(self, host: str, port: int | None = None) -> Address:
        return Address(host, port or self.port, self.pattern)


@dataclass(frozen=True)
class Peer:
    """A service that the feature's own can call."""

    name: str
    place: str
    """ "own", "baseline" or "forward"."""
    from_host: Address
    from_container: Address
    public_url: str | None
    protocol: str | None


def internal_port(service: Service) -> int:
    """A stock store's image listens on its usual port, whatever PORT says."""
    return service.internal_port or (0 if service.command else USUAL_PORTS.get(service.protocol or "", 0)) or 3000


def url_pattern(service: Service) -> str:
    if service.url:
        return service.url
    env = service.environment
    if service.protocol == "postgres" and (service.image or any(key.startswith("POSTGRES_") for key in env)):
        user, password = env.get("POSTGRES_USER", "postgres"), env.get("POSTGRES_PASSWORD")
        login = quote(user, safe="") + (f":{quote(password, safe='')}" if password else "")
        return f"postgres://{login}@{{host}}:{{port}}/{quote(env.get('POSTGRES_DB', user), safe='')}"
    is_http = service.speaks_http or service.health_endpoint.startswith("/")
    return f"{service.protocol or ('http' if is_http else 'tcp')}://{{host}}:{{port}}"


def baseline(service: Service) -> Address | None:
    if not service.baseline_upstream:
        return None
    upstream = formats.upstream(service.baseline_upstream)
    has_own_scheme = "://" in service.baseline_upstream
    pattern = upstream.url if has_own_scheme or service.speaks_http else url_pattern(service)
    if upstream.host not in _THIS_MACHINE:
        return Address(upstream.host, upstream.port, service.url if service.url and not has_own_scheme else pattern)
    before, _host, after = pattern.partition(upstream.host)
    if _host:
        pattern = f"{before}{{host}}:{{port}}{after.removeprefix(f':{upstream.port}')}"
    return Address("127.0.0.1", upstream.port, pattern)


def variables(peers: Mapping[str, Peer], *, in_container: bool, own_name: str = "") -> dict[str, str]:
    found: dict[str, str] = {}
    for peer in peers.values():
        prefix = names.variable(peer.name)
        address = peer.from_container if in_container else peer.from_host
        if peer.name != own_name:
            found |= {f"{prefix}_URL": address.url, f"{prefix}_HOST": address.host, f"{prefix}_PORT": str(address.port)}
        if peer.public_url:
            found[f"{prefix}_PUBLIC_URL"] = peer.public_url
    for protocol, key in SHORTHANDS.items():
        stores = [peer for peer in peers.values() if peer.protocol == protocol]
        stores = [peer for peer in stores if peer.place == "own"] or stores
        if len(stores) == 1 and stores[0].name != own_name:
            found[key] = (stores[0].from_container if in_container else stores[0].from_host).url
    return found
