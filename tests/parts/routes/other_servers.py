"""Runs in a test's repo beside the echo server: `tls`, `grpc`, `grpc-tls`, or `raw`, which speaks no HTTP."""

import os
import socket
import ssl
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HOST, PORT = os.environ["HOST"], int(os.environ["PORT"])


def serve_tls():
    import server

    server.PORT, server.BIRTH = PORT, 0
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    listener = server.Server((HOST, PORT), server.Handler)
    listener.socket = context.wrap_socket(listener.socket, server_side=True)
    listener.serve_forever()


def serve_grpc(*, has_tls):
    import grpc

    methods = {
        "Once": grpc.unary_unary_rpc_method_handler(lambda request, _context: request.upper()),
        "Each": grpc.stream_stream_rpc_method_handler(lambda requests, _context: map(bytes.upper, requests)),
    }
    listener = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("Shout", methods)])
    if has_tls:
        pair = Path("key.pem").read_bytes(), Path("cert.pem").read_bytes()
        listener.add_secure_port(f"{HOST}:{PORT}", grpc.ssl_server_credentials([pair]))
    else:
        listener.add_insecure_port(f"{HOST}:{PORT}")
    listener.start()
    listener.wait_for_termination()


def serve_raw():
    listener, clients = socket.create_server((HOST, PORT)), []
    while True:
        clients.append(listener.accept()[0])
        clients[-1].sendall(b"220 ready\r\n")


if __name__ == "__main__":
    kind = sys.argv[1]
    {"tls": serve_tls, "raw": serve_raw}.get(kind, lambda: serve_grpc(has_tls=kind == "grpc-tls"))()
