"""Ports for tests that run side by side, in one pytest or in several, of any account."""

import socket
from contextlib import suppress

from werkmeister.drivers import ports

_BLOCK = 300
_FIRST_CLAIM = 19950


def claim_ports():
    """A block of ports that no other test has, and the socket that holds the claim."""
    for number, first in enumerate(range(20000, 32000, _BLOCK)):
        claim = socket.socket()
        with suppress(OSError):
            claim.bind(("127.0.0.1", _FIRST_CLAIM + number))
            if not any(map(ports.is_busy, range(first, first + _BLOCK))):
                return range(first, first + _BLOCK), claim
        claim.close()
    raise RuntimeError("every block of test ports is in use")
