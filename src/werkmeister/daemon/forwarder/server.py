"""The forwarder: a keeper for each declared forward, and a socket in the home on which it answers for them."""

from __future__ import annotations

import asyncio
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace

from werkmeister.base.home import Home
from werkmeister.daemon.forwarder.finder import Finder
from werkmeister.daemon.forwarder.keeper import Keeper, Tools, wake_after_sleep
from werkmeister.model.forwards import Declarations, Forward
from werkmeister.model.status import ForwardState


def _route(forward: Forward) -> Forward:
    """The forward without the fields that can change while its tunnel stays open."""
    cluster = replace(forward.cluster, env={})
    return replace(forward, name="", context=None, cluster=cluster, shared=False, timeout=0, needed=True)


class Forwarder:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.keepers: dict[int, Keeper] = {}
        self.tools = Tools(Finder(home.path / "run" / "lookups"), str(home.path / "run" / "kubectl"))

    def load(self) -> None:
        declared = Declarations.read(self.home)
        wanted, self.tools.kubectl = declared.by_port(), declared.kubectl
        for port in self.keepers.keys() - wanted.keys():
            self.keepers.pop(port).close()
        for port, forward in wanted.items():
            if port not in self.keepers:
                self.keepers[port] = Keeper(forward, self.tools)
            keeper = self.keepers[port]
            before, keeper.forward = keeper.forward, forward
            if _route(before) != _route(forward) and keeper.state != ForwardState.IDLE:
                keeper.restart(keep_connections=False)
            elif before != forward:
                keeper.nudge()

    async def _do(self, verb: str, ports: list[int]) -> None:
        known = set(self.keepers)
        if verb in ("retry", "restart"):
            self.load()
        chosen = [self.keepers[port] for port in ports if port in known and port in self.keepers]
        for keeper in chosen:
            if verb == "restart" or (
                verb == "retry" and keeper.state not in (ForwardState.HEALTHY, ForwardState.STARTING)
            ):
                keeper.restart(keep_connections=verb == "retry")
        await asyncio.gather(*(keeper.judge() for keeper in chosen if verb == "probe"))

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError):
            verb, *ports = (await reader.readuntil(b"\r\n\r\n")).decode().split()[1].split("/")[1:]
            await self._do(verb, list(map(int, ports)))
            verdicts = {port: keeper.verdict() for port, keeper in self.keepers.items()}
            writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(verdicts).encode())


async def serve(home: Home) -> None:
    loop, ending = asyncio.get_running_loop(), asyncio.Event()
    # Probes wait in threads, and many that hang must not hold up the one that would not.
    loop.set_default_executor(ThreadPoolExecutor(256))
    loop.add_signal_handler(signal.SIGTERM, ending.set)
    forwarder = Forwarder(home)
    forwarder.load()
    server = await asyncio.start_unix_server(forwarder.answer, home.socket("forwarder"))
    waking = asyncio.create_task(wake_after_sleep(forwarder.keepers))
    await ending.wait()
    server.close()
    waking.cancel()
    for keeper in forwarder.keepers.values():
        keeper.close()
