"""`werkmeister _relay SUBNET PORT:TARGET...`: let one feature's containers reach ports on the host's loopback.

It listens on the gateway of the feature's network, which is what `host.docker.internal` names there.
Linux delivers to that address from any interface, so the relay also checks who is calling.
Given the loopback subnet, it lends the default feature its usual ports.
"""

from __future__ import annotations

import asyncio
import ipaddress
import socket
from contextlib import suppress
from functools import partial

_IP_FREEBIND = 15
_CHUNK = 256 * 1024


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while chunk := await reader.read(_CHUNK):
        writer.write(chunk)
        await writer.drain()
    writer.write_eof()


async def _connect(port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    try:
        return await asyncio.open_connection("127.0.0.1", port)
    except ConnectionRefusedError:
        return await asyncio.open_connection("::1", port)


async def _serve(
    subnet: ipaddress.IPv4Network, target: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    writers = [writer]
    with suppress(OSError, ExceptionGroup):
        peer = writer.get_extra_info("peername")
        if peer and ipaddress.IPv4Address(peer[0]) in subnet:
            far_reader, far_writer = await _connect(target)
            writers.append(far_writer)
            async with asyncio.TaskGroup() as both_ways:
                both_ways.create_task(_copy(reader, far_writer))
                both_ways.create_task(_copy(far_reader, writer))
    for each in writers:
        each.close()


async def _relay(subnet: ipaddress.IPv4Network, pairs: list[tuple[int, int]]) -> None:
    servers = []
    for port, target in pairs:
        listener = socket.socket()
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if not subnet.is_loopback:
            # The address only comes to exist with the network, which may be made after this starts.
            listener.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
        listener.bind((str(subnet[1]), port))
        servers.append(await asyncio.start_server(partial(_serve, subnet, target), sock=listener, backlog=1024))
    await asyncio.gather(*(server.serve_forever() for server in servers))


def main(arguments: list[str]) -> int:
    pairs = [(int(port), int(target)) for port, target in (pair.split(":") for pair in arguments[1:])]
    asyncio.run(_relay(ipaddress.IPv4Network(arguments[0]), pairs))
    return 0
