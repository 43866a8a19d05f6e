import asyncio
import socket
import struct

from werkmeister.daemon.forwarder.links import Link


def pair():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return socket.create_connection(listener.getsockname(), 30), listener.accept()[0]


def test_a_clients_reset_reaches_kubectl_as_an_orderly_end():
    (client, near), (kubectl, far) = pair(), pair()

    def go_on_sending():
        with kubectl:
            assert kubectl.recv(1) == b""
            kubectl.sendall(bytes(30_000_000))

    async def carry():
        abandoned = []
        link = Link(near, far, abandoned.append)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.close()
        await asyncio.to_thread(go_on_sending)
        await link.ended
        assert abandoned == [link]

    asyncio.run(carry())
    assert (near.fileno(), far.fileno()) == (-1, -1)
