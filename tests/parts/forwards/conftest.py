import socket
import threading
from contextlib import suppress

import pytest

from tests.support.cluster import Cluster, ask
from tests.support.cluster_site import Site


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as started:
        yield started


@pytest.fixture(scope="session")
def redis(cluster):
    """The ports of two servers, by the name that `who` finds in each."""
    found = {name: cluster.redis() for name in ("one", "two")}
    for name, port in found.items():
        ask(port, f"SET who {name}\r\n".encode())
    return found


@pytest.fixture(scope="session")
def postgres(cluster):
    return cluster.postgres()


@pytest.fixture
def site(machine, cluster):
    return Site(machine, cluster)


@pytest.fixture
def serve():
    """Run a function for each connection to a new port."""
    listeners = []

    def start(handle):
        def talk(connection):
            with connection, suppress(OSError):
                handle(connection)

        def accept(listener):
            with suppress(OSError):
                while True:
                    threading.Thread(target=talk, args=(listener.accept()[0],), daemon=True).start()

        listeners.append(socket.create_server(("127.0.0.1", 0), backlog=1024))
        threading.Thread(target=accept, args=(listeners[-1],), daemon=True).start()
        return listeners[-1].getsockname()[1]

    yield start
    for listener in listeners:
        with listener, suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
