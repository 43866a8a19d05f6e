"""Whether a port on this machine is in use, and by whom."""

from __future__ import annotations

import errno
import socket
from contextlib import suppress

LOOPBACKS = (("127.0.0.1", socket.AF_INET), ("::1", socket.AF_INET6))


def accepts(address: str, port: int) -> bool:
    with suppress(OSError), socket.socket(dict(LOOPBACKS)[address]) as client:
        client.settimeout(1)
        return client.connect_ex((address, port)) == 0
    return False


def is_busy(port: int) -> bool:
    for address, family in LOOPBACKS:
        try:
            with socket.socket(family) as server:
                server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                server.bind((address, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                return True
        # macOS lets us bind loopback beside a listener on all addresses, so knock as well.
        if accepts(address, port):
            return True
    return False


def has_ipv6() -> bool:
    with suppress(OSError), socket.socket(socket.AF_INET6) as server:
        server.bind(("::1", 0))
        return True
    return False


def holder(port: int) -> str:
    """The program that listens on a port, as far as this user may know."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any(use.status == psutil.CONN_LISTEN and use.laddr.port == port for use in process.net_connections()):
                return f"{process.name()} (pid {process.pid})"
    return "another program"
