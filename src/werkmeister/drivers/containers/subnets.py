"""Small subnets for features. Docker's default pools would run out near 30 networks."""

from __future__ import annotations

import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Network

from werkmeister.base.commands import Command, capture
from werkmeister.base.environment import Environment
from werkmeister.base.errors import InputError, UnavailableError
from werkmeister.drivers.containers.docker import Docker

PREFIX = 26
_ROUTE = re.compile(r"^(?:[a-z]+ )?(\d+(?:\.\d+){0,3})(?:/(\d+))?\s+(?:\S+\s+(255[.\d]+)\s)?", re.MULTILINE)


def parse_routes(table: str) -> list[IPv4Network]:
    """The specific routes in the output of `ip route` or `netstat -rn`. A VPN's two catch-alls are not."""
    routes = []
    for address, length, mask in _ROUTE.findall(table):
        # BSD leaves out trailing zeros: 10.8/16, or 192.168.1 for a /24.
        parts = address.split(".")
        with suppress(ValueError):
            whole = ".".join([*parts, "0", "0", "0"][:4])
            route = IPv4Network(f"{whole}/{length or mask or 8 * len(parts)}", strict=False)
            if route.prefixlen > 1 and whole != "0.0.0.0":
                routes.append(route)
    return routes


def _host_routes(env: Environment) -> list[IPv4Network]:
    for argv in (["ip", "-4", "route"], ["/sbin/ip", "-4", "route"], ["netstat", "-rn"]):
        with suppress(UnavailableError):
            if (table := capture(Command(argv, env.variables), timeout=10)).ok:
                return parse_routes(table.out)
    import psutil

    addresses = (address for group in psutil.net_if_addrs().values() for address in group)
    return [
        IPv4Network(f"{address.address}/{address.netmask}", strict=False)
        for address in addresses
        if address.family == socket.AF_INET and address.netmask
    ]


def in_use(docker: Docker) -> list[IPv4Network]:
    subnets = (subnet for network in docker.networks() for subnet in network.subnets)
    return [*_host_routes(docker.env), *(IPv4Network(subnet, strict=False) for subnet in subnets)]


def pick(within: str, position: int, taken: Iterable[IPv4Network], config: object) -> str:
    """The first free subnet from `position` on. Features start at different ones, so they seldom race."""
    pool, used = IPv4Network(within), list(taken)
    count = 2 ** (PREFIX - pool.prefixlen)
    for step in range(count):
        subnet = IPv4Network((int(pool.network_address) + ((position + step) % count << 32 - PREFIX), PREFIX))
        if not any(subnet.overlaps(other) for other in used):
            return str(subnet)
    raise InputError(
        f"All of {within} is used by Docker networks or this machine's routes. "
        f"Set docker.subnet_range in {config} to a range that is free."
    )
