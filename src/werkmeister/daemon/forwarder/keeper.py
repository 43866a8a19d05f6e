"""Keeping one forward alive: hold its port, find a pod, probe the tunnel, and replace what fails."""

from __future__ import annotations

import asyncio
import logging
import random
import socket
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from werkmeister.daemon.forwarder import watch
from werkmeister.daemon.forwarder.errors import ForwardError
from werkmeister.daemon.forwarder.finder import Finder, Found
from werkmeister.daemon.forwarder.links import Listener
from werkmeister.daemon.forwarder.tunnel import Tunnel
from werkmeister.drivers import ports
from werkmeister.drivers.probes import TIMEOUT, Verdict, Wrapping
from werkmeister.model.forwards import Forward
from werkmeister.model.status import ForwardState

HOLD_FOR = 10
"""How long a client waits for the far end before it is hung up on."""
_PROBE_IN_USE, _PROBE_AT_REST = 1.5, 5
_IN_USE_FOR, _IDLE_AFTER = 30, 600
_AFTER_A_RESET = 1.5
_SILENCES_OF_A_SLOW_SERVER = 8
log = logging.getLogger("forwarder")


def pause(failures: int, lasted: float) -> float:
    """Short while an outage may be a restart, and longer once it is a night off the VPN. A client cuts it short."""
    return min(0.2 * 2.0 ** min(failures, 10), 2 if lasted < 120 else 15) * random.uniform(0.5, 1)


@dataclass
class Tools:
    finder: Finder
    cache: str
    kubectl: Sequence[str] = ()


class Keeper:
    def __init__(self, forward: Forward, tools: Tools) -> None:
        self.forward, self._tools = forward, tools
        self._now: Callable[[], float] = asyncio.get_running_loop().time
        self.state, self.reason = ForwardState.STARTING, ""
        self._listeners: list[Listener] = []
        self._tunnel: Tunnel | None = None
        self._tunnels: set[Tunnel] = set()
        self._background: set[asyncio.Task[None]] = set()
        self._wrapping: Wrapping | None = None
        self._opened = self._failures = 0
        self._used = self._judged = self._failing_since = float("-inf")
        self._nudged, self._news = asyncio.Event(), asyncio.Event()
        self._task = asyncio.create_task(self._keep())

    def verdict(self) -> dict[str, Any]:
        return {
            "state": self.state,
            "reason": self.reason,
            "pod": self._tunnel.found.pod if self._tunnel else None,
            "connections": sum(len(tunnel.links) for tunnel in self._tunnels),
            "reconnects": max(self._opened - 1, 0),
        }

    def _set(self, state: ForwardState, reason: str = "") -> None:
        if (state, reason) != (self.state, self.reason):
            log.info("%s is %s. %s", self.forward.name, state, reason)
        self.state, self.reason, self._judged = state, reason, self._now()
        self._news.set()
        self._news = asyncio.Event()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._background.add(task := asyncio.create_task(work))
        task.add_done_callback(self._background.discard)

    def nudge(self) -> None:
        self._nudged.set()

    async def judge(self) -> None:
        """Probe now, and wait for the new verdict."""
        if self._tunnel:
            self.nudge()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), 2 * TIMEOUT)

    def restart(self, *, keep_connections: bool) -> None:
        self._task.cancel()
        for tunnel in () if keep_connections else tuple(self._tunnels):
            tunnel.close()
        self._used, self._failures, self._wrapping = self._now(), 0, None
        self._let_go()
        self._set(ForwardState.STARTING)
        self._task = asyncio.create_task(self._keep())

    def close(self) -> None:
        for task in (self._task, *self._background):
            task.cancel()
        for listener in self._listeners:
            listener.close()
        for tunnel in self._tunnels:
            tunnel.close()

    def _admit(self, client: socket.socket) -> None:
        before, self._used = self._used, self._now()
        if self._used - before > _IN_USE_FOR or (not self._tunnel and self._used - self._judged > 0.5):
            self.nudge()
        if not self._tunnel or self._tunnel.abandoned or not self._tunnel.carry(client):
            self._spawn(self._hold(client))

    async def _hold(self, client: socket.socket) -> None:
        is_carried = False
        try:
            # The server may answer a client's reset with its own, which ends kubectl and would take this one along.
            if self._tunnel and self._tunnel.abandoned:
                await asyncio.wait(self._tunnel.abandoned, timeout=_AFTER_A_RESET)
            async with asyncio.timeout(HOLD_FOR):
                while not (is_carried := bool(self._tunnel and self._tunnel.carry(client))):
                    await self._news.wait()
        except TimeoutError:
            log.info("%s hung up on a client after %s s, since it is %s.", self.forward.name, HOLD_FOR, self.state)
        finally:
            if not is_carried:
                client.close()

    def _bind(self) -> None:
        port = self.forward.port
        if self._listeners:
            return
        if ports.is_busy(port):
            raise ForwardError(
                ForwardState.PORT_BUSY, f"Port {port} is held by another program. End it, or change k8s_forward_port."
            )
        try:
            self._listeners.append(Listener("127.0.0.1", port, self._admit))
        except OSError as error:
            reason = f"Could not listen on port {port}: {error.strerror}. Change k8s_forward_port."
            raise ForwardError(ForwardState.PORT_BUSY, reason) from error
        with suppress(OSError):
            self._listeners.append(Listener("::1", port, self._admit))

    def _is_wanted(self) -> bool:
        is_used = any(tunnel.links for tunnel in self._tunnels) or self._now() - self._used < _IDLE_AFTER
        return self.forward.needed or is_used

    async def _rest(self, seconds: float | None, *until: asyncio.Future[Any]) -> None:
        nudged = asyncio.create_task(self._nudged.wait())
        try:
            await asyncio.wait([nudged, *until], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            nudged.cancel()
        self._nudged.clear()

    async def _keep(self) -> None:
        found: Found | None = None
        while True:
            try:
                self._bind()
                while not self._is_wanted():
                    self._set(ForwardState.IDLE)
                    await self._rest(None)
                if self.state == ForwardState.IDLE:
                    self._set(ForwardState.STARTING)
                avoid = found.pod if found and self.state == ForwardState.UNHEALTHY else None
                found = await self._tools.finder.find(self.forward, avoid=avoid, wait=self.state == ForwardState.NO_POD)
                await self._serve(found)
                continue
            except ForwardError as error:
                self._set(error.state, error.reason)
            except Exception as error:  # An unexpected error must not stop this keeper, or any other.
                log.exception("%s failed.", self.forward.name)
                self._set(ForwardState.UNKNOWN, f"{error!r}. See the forwarder's log.")
            self._failing_since = self._failing_since if self._failures else self._now()
            # With no pod, the next search itself waits, and ends as soon as there is news.
            await self._rest(
                pause(1 if self.state == ForwardState.NO_POD else self._failures, self._now() - self._failing_since)
            )
            self._failures += 1

    async def _until_unfit(self, found: Found) -> None:
        """A cluster that cannot be asked is no reason to give up a tunnel that works."""
        latest, failures, began = found, 0, self._now()
        while latest == found:
            await watch.until_in_doubt(latest.watch)
            failures = failures + 1 if self._now() - began < 10 else 0
            await asyncio.sleep(min(2**failures - 1, 300) if failures > 1 else 0)
            try:
                latest = await self._tools.finder.find(self.forward, prefer=found.pod)
            except ForwardError as error:
                if error.state in (ForwardState.NO_POD, ForwardState.NOT_FOUND):
                    return
                latest = Found(found.pod, found.uid, found.port, None)
            began = self._now()

    async def _serve(self, found: Found) -> None:
        """Tunnel to one pod, again and again, until it is no longer the one to use."""
        unfit = asyncio.create_task(self._until_unfit(found))
        try:
            while not unfit.done() and self._is_wanted():
                tunnel, verdict = await self._connect(found)
                self._tunnel, self._opened, began = tunnel, self._opened + 1, self._now()
                try:
                    await self._monitor(tunnel, verdict, unfit)
                finally:
                    if self._tunnel is tunnel:
                        self._let_go()
                # A far end that ends every tunnel at once must not have kubectl started in a tight loop.
                self._failures = self._failures + 1 if self._now() - began < 1 else 0
                if self._failures > 3:
                    await self._rest(pause(self._failures, 0))
        finally:
            unfit.cancel()

    def _failed(self, tunnel: Tunnel, verdict: Verdict) -> str:
        cause = "nothing listens there" if tunnel.is_refused else verdict.reason
        return f"Port {tunnel.found.port} of the pod {tunnel.found.pod} fails its {self.forward.probe} probe: {cause}."

    async def _connect(self, found: Found) -> tuple[Tunnel, Verdict]:
        """A tunnel whose far end has answered.

        A server resets a probe that is wrapped the wrong way, and that ends kubectl. So the right way is
        found out here, before any client is let in, and then kept.
        """
        if not self._tools.kubectl:
            raise ForwardError(ForwardState.UNKNOWN, "kubectl is not installed. Bring a feature up to install it.")
        guesses: list[Wrapping] = ["plain", "tls", "hello"] if self.forward.probe in ("http", "redis") else ["plain"]
        failures = []
        for wrapping in [self._wrapping] if self._wrapping else guesses[self.forward.tls :] or guesses:
            self._tunnels.add(tunnel := Tunnel(self.forward, found))
            try:
                await tunnel.open(self._tools.kubectl, self._tools.cache)
                verdict = await tunnel.probe(wrapping)
                # An HTTP server that wants TLS answers plain text with 400.
                if not verdict.fault and (verdict.status, wrapping, self._wrapping) != (400, "plain", None):
                    self._wrapping = wrapping
                    return tunnel, verdict
            except BaseException:
                self._discard(tunnel)
                raise
            self._discard(tunnel)
            failures.append((verdict, self._failed(tunnel, verdict)))
            if verdict.fault == "silence" or tunnel.is_refused:
                break
        first, reason = failures[0]
        # The server speaks no TLS either, so its 400 was a real answer.
        if first.status:
            self._wrapping = "plain"
        raise ForwardError(ForwardState.UNHEALTHY, reason)

    async def _monitor(self, tunnel: Tunnel, verdict: Verdict, unfit: asyncio.Task[None]) -> None:
        while True:
            self._set(
                *((ForwardState.HEALTHY, "") if verdict.ok else (ForwardState.UNHEALTHY, self._failed(tunnel, verdict)))
            )
            if verdict.fault:
                return
            in_use = tunnel.links or self._now() - self._used < _IN_USE_FOR
            await self._rest(_PROBE_IN_USE if in_use else _PROBE_AT_REST, tunnel.ended, unfit)
            if not tunnel.ended.done() and not unfit.done() and self._is_wanted():
                verdict = await tunnel.probe(self._wrapping or "plain")
                self._nudged.clear()
                if not tunnel.ended.done():
                    continue
            self._set(ForwardState.STARTING, "It is connecting again.")
            return

    def _discard(self, tunnel: Tunnel) -> None:
        tunnel.close()
        self._tunnels.discard(tunnel)

    def _let_go(self) -> None:
        if self._tunnel:
            self._spawn(self._retire(self._tunnel, wedged=self.state == ForwardState.UNHEALTHY))
        self._tunnel = None

    async def _retire(self, tunnel: Tunnel, *, wedged: bool) -> None:
        """A tunnel that gets no more clients keeps those that it has, for as long as it may be serving them.

        If its successor gets an answer and it gets none, it is wedged. If neither does, the server may only be slow.
        """
        since, silences = self._now() - TIMEOUT, int(wedged)
        while tunnel.links and not tunnel.ended.done():
            await asyncio.wait([tunnel.ended], timeout=0.5 if silences else _PROBE_AT_REST)
            has_successor = self.state == ForwardState.HEALTHY
            is_silent = not tunnel.is_busy(since) and (await tunnel.probe(self._wrapping or "plain")).fault
            silences = silences + 1 if is_silent and not tunnel.is_busy(since) else 0
            since = self._now()
            if silences >= (2 if has_successor else _SILENCES_OF_A_SLOW_SERVER):
                break
        self._discard(tunnel)


async def wake_after_sleep(keepers: dict[int, Keeper]) -> None:
    """The loop's clock stands still while the machine sleeps, and the time of day does not."""
    while True:
        before = time.time()
        await asyncio.sleep(2)
        if time.time() - before > 10:
            for keeper in keepers.values():
                keeper.nudge()
