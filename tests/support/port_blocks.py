"""Ports for tests that run side by side, in one pytest or in several."""

import fcntl
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from werkmeister.drivers import ports

_BLOCK = 300


def claim_ports():
    """A block of ports that no other test has, and the open file that holds the claim."""
    claims = Path(tempfile.gettempdir(), f"werkmeister-test-ports-{os.getuid()}")
    claims.mkdir(exist_ok=True)
    for first in range(20000, 32000, _BLOCK):
        claim = (claims / str(first)).open("w")
        with suppress(BlockingIOError):
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not any(map(ports.is_busy, range(first, first + _BLOCK))):
                return range(first, first + _BLOCK), claim
        claim.close()
    raise RuntimeError("every block of test ports is in use")
