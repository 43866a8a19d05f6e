"""One `kubectl port-forward`, and the connections that go through it."""

from __future__ import annotations

import asyncio
import os
import re
import socket
from collections.abc import Sequence
from contextlib import suppress

from werkmeister.daemon.forwarder import errors
from werkmeister.daemon.forwarder.errors import ForwardError
from werkmeister.daemon.forwarder.finder import Found
from werkmeister.daemon.forwarder.links import Link, Listener
from werkmeister.drivers import probes
from werkmeister.model.forwards import Forward
from werkmeister.model.status import ForwardState

_START_WITHIN = 15
# A far end that refuses is heard of only after a round trip to the cluster.
_HANG_UP_WITHIN = 0.4
_FATAL_MESSAGE = re.compile(rb"an error occurred forwarding|lost connection to pod")


class Tunnel(asyncio.SubprocessProtocol):
    def __init__(self, forward: Forward, found: Found) -> None:
        self.forward, self.found = forward, found
        self._loop = asyncio.get_running_loop()
        self._process: asyncio.SubprocessTransport | None = None
        self._probe_listener: Listener | None = None
        self._listening = asyncio.Event()
        self._port = 0
        self._stderr = b""
        self._probes: set[Link] = set()
        self.links: set[Link] = set()
        self.abandoned: set[asyncio.Future[None]] = set()
        """The ends of links whose clients have reset."""
        self.ended: asyncio.Future[None] = self._loop.create_future()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        if fd == 2:
            self._stderr = (self._stderr + data)[-2000:]
            # kubectl prints this a moment before it stops accepting, and a connection made then would be lost.
            if _FATAL_MESSAGE.search(self._stderr):
                self._end()
        elif not self._port and (match := re.search(rb"Forwarding from 127\.0\.0\.1:(\d+) ", data)):
            self._port = int(match[1])
            self._listening.set()

    def connection_lost(self, _error: Exception | None) -> None:
        self._end()

    def _end(self) -> None:
        self._listening.set()
        if not self.ended.done():
            self.ended.set_result(None)

    @property
    def is_refused(self) -> bool:
        return b"connection refused" in self._stderr.lower()

    def _start_error(self) -> ForwardError:
        lines = self._stderr.decode(errors="replace").strip().splitlines()
        said, context = (
            lines[-1] if lines else f"kubectl has not connected in {_START_WITHIN} s",
            self.forward.cluster.context,
        )
        if re.search("Unauthorized|must be logged in|getting credentials|provide credentials", said):
            return errors.login_expired(context, said)
        if re.search("(?i)forbidden", said):
            return errors.denied(said)
        if re.search("(?i)not ?found|not running", said):
            return ForwardError(ForwardState.NO_POD, f"The pod {self.found.pod} is gone.")
        return errors.unreachable(context, said)

    async def open(self, kubectl: Sequence[str], cache: str) -> None:
        cluster = self.forward.cluster
        argv = [
            *kubectl,
            f"--context={cluster.context}",
            f"--namespace={self.forward.in_namespace}",
            f"--cache-dir={cache}",
        ]
        argv += ["port-forward", "--address=127.0.0.1", f"pod/{self.found.pod}", f":{self.found.port}"]
        env = {**os.environ, **cluster.env, "KUBECONFIG": os.pathsep.join(cluster.kubeconfig)}
        try:
            self._process, _self = await self._loop.subprocess_exec(
                lambda: self, *argv, stdin=asyncio.subprocess.DEVNULL, env=env
            )
        except OSError as error:
            raise ForwardError(
                ForwardState.UNKNOWN, f"Could not run kubectl: {error.strerror}. Bring a feature up."
            ) from error
        with suppress(TimeoutError):
            await asyncio.wait_for(self._listening.wait(), _START_WITHIN)
        if not self._port:
            raise self._start_error()
        # Probes also go through a Link, on a port of their own, so that they can never reset kubectl.
        self._probe_listener = Listener("127.0.0.1", 0, self._carry_probe)

    def _link(self, client: socket.socket, among: set[Link]) -> bool:
        try:
            far = socket.socket()
        except OSError:
            return False
        try:
            # On loopback this is over at once, and waiting for it in the loop would cost more than it takes.
            far.settimeout(1)
            far.connect(("127.0.0.1", self._port))
        except OSError as error:
            far.close()
            if isinstance(error, ConnectionRefusedError):
                self._end()
            return False
        link = Link(client, far, self._note_abandoned if among is self.links else lambda _link: None)
        among.add(link)
        link.ended.add_done_callback(lambda _ended: among.discard(link))
        return True

    def _note_abandoned(self, link: Link) -> None:
        self.abandoned.add(link.ended)
        link.ended.add_done_callback(self.abandoned.discard)

    def _carry_probe(self, client: socket.socket) -> None:
        if not self._link(client, self._probes):
            client.close()

    def carry(self, client: socket.socket) -> bool:
        """Link a client to kubectl. After False, the caller must still close the client."""
        return not self.ended.done() and self._link(client, self.links)

    def is_busy(self, since: float) -> bool:
        """A transfer, or a client that is slow to read, holds a probe up in a tunnel that is sound."""
        return any(link.heard >= since or link.is_held_up for link in self.links)

    async def probe(self, wrapping: probes.Wrapping) -> probes.Verdict:
        if self._probe_listener is None:
            return probes.Verdict(False, "kubectl has ended", fault=probes.Fault.NONSENSE)
        return await asyncio.to_thread(
            probes.probe,
            self.forward.probe,
            "127.0.0.1",
            self._probe_listener.port,
            path=self.forward.path,
            host=f"localhost:{self.forward.port}",
            wrapping=wrapping,
            hang_up_within=_HANG_UP_WITHIN,
        )

    def close(self) -> None:
        """Links end by themselves, once their clients have been handed what had arrived."""
        self._end()
        if self._probe_listener:
            self._probe_listener.close()
            self._probe_listener = None
        if self._process:
            self._process.close()
