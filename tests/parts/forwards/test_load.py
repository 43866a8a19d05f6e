import hashlib
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cluster import ask, until

MEGABYTE = 2**20


def echo(connection):
    while chunk := connection.recv(MEGABYTE):
        connection.sendall(chunk)


def digest_of(connection, size):
    digest, buffer = hashlib.sha1(), memoryview(bytearray(MEGABYTE))
    while size and (count := connection.recv_into(buffer[:size])):
        digest.update(buffer[:count])
        size -= count
    return digest.digest()


def blocks(megabytes):
    """No two are alike, so that one out of its place shows."""
    noise = random.Random(0).randbytes(MEGABYTE - 8)
    return (number.to_bytes(8) + noise for number in range(megabytes))


def test_200_connections_at_once_arrive_intact(site, serve):
    site.namespace.pod("echo", serve(echo))
    site.declare(echo={"health_endpoint": None})
    site.hold()
    counted = []
    everyone = threading.Barrier(200, lambda: counted.append(site.verdict("echo")["connections"]), timeout=120)

    def talk(number):
        said = random.Random(number).randbytes(100_000)
        with socket.create_connection(("127.0.0.1", site.ports["echo"]), 120) as connection:
            connection.sendall(said[:1])
            first = connection.recv(1)
            everyone.wait()
            connection.sendall(said[1:])
            return first == said[:1] and digest_of(connection, len(said) - 1) == hashlib.sha1(said[1:]).digest()

    with ThreadPoolExecutor(200) as pool:
        assert list(pool.map(talk, range(200))) == [True] * 200
    assert counted == [200]


@pytest.mark.parametrize("megabytes", [64, pytest.param(1024, marks=pytest.mark.slow)])
def test_a_large_transfer_arrives_intact_in_both_directions(site, serve, megabytes):
    def sink_then_source(connection):
        if connection.recv(1):
            connection.sendall(digest_of(connection, megabytes * MEGABYTE))
            for block in blocks(megabytes):
                connection.sendall(block)

    site.namespace.pod("bulk", serve(sink_then_source))
    site.declare(bulk={"health_endpoint": None})
    site.hold()
    before, sent = site.daemon().memory_info().rss, hashlib.sha1()
    with socket.create_connection(("127.0.0.1", site.ports["bulk"]), 120) as connection:
        connection.sendall(b"!")
        for block in blocks(megabytes):
            sent.update(block)
            connection.sendall(block)
        assert connection.recv(20, socket.MSG_WAITALL) == sent.digest()
        assert digest_of(connection, megabytes * MEGABYTE) == sent.digest()
    assert site.daemon().memory_info().rss < before + 8 * MEGABYTE


@pytest.mark.parametrize(("passes_eof", "expected"), [(True, b"got 5, then the end"), (False, b"got 5")])
def test_a_half_closed_connection_behaves_as_through_kubectl_alone(site, serve, passes_eof, expected):
    def answer_before_and_after_the_end(connection):
        if request := connection.recv(100):
            connection.sendall(b"got %d" % len(request))
            connection.recv(1)
            connection.sendall(b", then the end")

    def half_close(port):
        with socket.create_connection(("127.0.0.1", port), 60) as connection, connection.makefile("rb") as answer:
            connection.sendall(b"hello")
            first = answer.read(5)
            connection.shutdown(socket.SHUT_WR)
            return first + answer.read()

    site.namespace.pod("half", serve(answer_before_and_after_the_end), passes_eof=passes_eof)
    site.declare(half={"health_endpoint": None})
    site.hold()
    with site.namespace.kubectl("pod/half") as (_process, port):
        assert half_close(site.ports["half"]) == half_close(port) == expected


@pytest.mark.parametrize("count", [1000, pytest.param(10_000, marks=pytest.mark.slow)])
def test_memory_threads_and_descriptors_are_flat_after_many_connections(site, redis, count):
    site.namespace.pod("redis", redis["one"], passes_eof=True)
    site.declare(redis={})
    site.hold()
    daemon = site.daemon()

    def usage_after(connections):
        for _connection in range(connections):
            assert ask(site.ports["redis"], timeout=60) == b"+PONG\r\n"
        site.until("redis", state="healthy", connections=0)
        until(lambda: len(daemon.children()) == 1)
        return daemon.memory_info().rss, daemon.num_threads(), min(daemon.num_fds() for _look in range(200))

    memory, threads, descriptors = usage_after(200)
    after = usage_after(count)
    print(f"memory, threads and descriptors: {(memory, threads, descriptors)} before, {after} after")
    assert after[0] < memory + MEGABYTE // 2
    assert after[1] <= threads + 1
    until(lambda: daemon.num_fds() <= descriptors)
    assert memory < 35 * MEGABYTE, "the Kubernetes client stays out of the daemon"
