"""Letting a test that kills a run at a chosen step see the run's requests to daemons as steps."""

import sys

from werkmeister.base import unix_http


def announce_socket_requests():
    """They become the audit event that `http.client` raises. It lasts, so it is for a process that is to be killed."""
    request = unix_http.request

    def announced(path, method, target, body=b"", **options):
        # Questions to supervisord are POSTs too.
        if b"supervisor.get" not in body:
            sys.audit("http.client.send", path, f"{method} {target}".encode())
        return request(path, method, target, body, **options)

    unix_http.request = announced
