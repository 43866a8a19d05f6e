"""Carrying one connection's bytes between a client and kubectl.

When a client of kubectl's resets, kubectl can end, and all of its other connections with it. So whatever the
client does, kubectl gets an orderly end here, and what it still sends is read and dropped.
"""

from __future__ import annotations

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress

_BUFFER = memoryview(bytearray(256 * 1024))
_DRAIN_FOR = 10


class Link:
    """It works on the loop's callbacks, since streams would add a task switch and a copy to every read."""

    def __init__(self, client: socket.socket, far: socket.socket, on_abandon: Callable[[Link], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._client, self._far, self._on_abandon = client, far, on_abandon
        self._unsent: dict[socket.socket, memoryview] = {}
        self._deadline: asyncio.TimerHandle | None = None
        self.ended: asyncio.Future[None] = self._loop.create_future()
        self.heard = 0.0
        """When the far end last sent something."""
        for each in (client, far):
            each.setblocking(False)
            with suppress(OSError):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._loop.add_reader(client.fileno(), self._read, client, far)
        self._loop.add_reader(far.fileno(), self._read, far, client)

    @property
    def is_held_up(self) -> bool:
        """Whether the client is slow to read, which stalls the whole tunnel."""
        return self._client in self._unsent

    def _read(self, source: socket.socket, sink: socket.socket) -> None:
        try:
            size = source.recv_into(_BUFFER)
        except BlockingIOError:
            return
        except OSError:
            self._lost(source)
            return
        if source is self._far:
            self.heard = self._loop.time()
            if not size:
                self.close()
            elif self._deadline is None:
                self._send(source, sink, _BUFFER[:size])
        elif size:
            self._send(source, sink, _BUFFER[:size])
        else:
            self._end_input()

    def _send(self, source: socket.socket, sink: socket.socket, data: memoryview) -> None:
        try:
            sent = sink.send(data)
        except BlockingIOError:
            sent = 0
        except OSError:
            # What kubectl sent before it hung up is still to be read.
            self._lost(sink) if sink is self._client else self._end_input()
            return
        was_waiting = self._unsent.pop(sink, None) is not None
        if sent < len(data):
            self._unsent[sink] = data[sent:] if was_waiting else memoryview(bytes(data[sent:]))
            if not was_waiting:
                self._loop.remove_reader(source.fileno())
                self._loop.add_writer(sink.fileno(), lambda: self._send(source, sink, self._unsent[sink]))
        elif was_waiting:
            self._loop.remove_writer(sink.fileno())
            self._loop.add_reader(source.fileno(), self._read, source, sink)

    def _end_input(self) -> None:
        self._loop.remove_reader(self._client.fileno())
        self._loop.remove_writer(self._far.fileno())
        with suppress(OSError):
            self._far.shutdown(socket.SHUT_WR)

    def _lost(self, side: socket.socket) -> None:
        if side is self._far:
            self.close()
            return
        self._end_input()
        self._unsent.clear()
        self._loop.remove_writer(self._client.fileno())
        self._loop.add_reader(self._far.fileno(), self._read, self._far, self._client)
        self._deadline = self._loop.call_later(_DRAIN_FOR, self.close)
        self._on_abandon(self)

    def close(self) -> None:
        if self.ended.done():
            return
        if self._deadline:
            self._deadline.cancel()
        for each in (self._client, self._far):
            self._loop.remove_reader(each.fileno())
            self._loop.remove_writer(each.fileno())
            each.close()
        self.ended.set_result(None)


class Listener:
    """A port on loopback whose connections are handed to `admit`."""

    def __init__(self, address: str, port: int, admit: Callable[[socket.socket], None]) -> None:
        self._loop, self._admit = asyncio.get_running_loop(), admit
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._socket = socket.create_server((address, port), family=family, backlog=1024)
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        self._listen()

    def _listen(self) -> None:
        if self._socket.fileno() >= 0:
            self._loop.add_reader(self._socket.fileno(), self._accept)

    def _accept(self) -> None:
        try:
            client = self._socket.accept()[0]
        except (BlockingIOError, ConnectionError):
            return
        except OSError:
            # Out of descriptors. The port stays readable, so trying again at once would spin.
            self._loop.remove_reader(self._socket.fileno())
            self._loop.call_later(0.5, self._listen)
            return
        self._admit(client)

    def close(self) -> None:
        self._loop.remove_reader(self._socket.fileno())
        self._socket.close()
