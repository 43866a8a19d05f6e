"""`werkmeister _forwarder`: keep a home's forwards alive. It runs in the home, under supervisor."""

from __future__ import annotations

import logging
import resource
from contextlib import suppress
from pathlib import Path

from werkmeister.base.home import Home

# macOS starts a program with 256, and allows this many without asking. Each connection takes two.
_DESCRIPTORS = 10240


def main(arguments: list[str]) -> int:
    if arguments == ["lookup"]:
        from werkmeister.daemon.forwarder import lookup

        return lookup.main()
    import asyncio

    from werkmeister.daemon.forwarder.server import serve

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        allowed = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    asyncio.run(serve(Home(Path.cwd())))
    return 0
