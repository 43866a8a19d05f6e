"""A running `werkmeister dashboard`, and a client of its socket."""

import http.client
import itertools
import json
import subprocess
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

from websockets.sync.client import connect

from werkmeister.base import locks
from werkmeister.base.home import Home

PATIENCE = 120
SECRET = "s3cr3t-value"
WAITING = "Waiting for another run, which holds the feature lock"
_ids = itertools.count()


def held_up(machine, slug):
    """For as long as this lasts, an action on the feature cannot end, and has WAITING as its last step."""
    return locks.held(Home(machine.home), "feature", slug)


class Dashboard:
    def __init__(self, machine):
        self.machine, self.port, self.process = machine, next(machine.spare_ports), None
        self.origin = f"http://127.0.0.1:{self.port}"
        self.errors = machine.account.parent / "dashboard.err"

    def start(self, *options):
        with self.errors.open("a") as errors:
            argv = ("werkmeister", "dashboard", "--no-open", "--port", self.port, *options)
            self.process = self.machine.spawn(*argv, stderr=errors, start_new_session=True)
        self.link = self.process.stdout.readline().strip()
        assert self.link.startswith(self.origin), self.errors.read_text()
        (self.token,) = parse_qs(urlsplit(self.link).query)["token"]
        return self

    def stop(self, *, abruptly=False):
        (self.process.kill if abruptly else self.process.terminate)()
        try:
            self.process.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise
        assert "Traceback" not in self.errors.read_text(), self.errors.read_text()

    def ask(self, method, path, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, headers={key.replace("_", "-"): text for key, text in headers.items()})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def session(self):
        return json.loads(self.ask("POST", "/session", Authorization=f"Bearer {self.token}").text)["session"]

    def socket(self, *protocols, origin=None):
        url = f"ws://127.0.0.1:{self.port}/socket"
        patient = {"open_timeout": PATIENCE, "close_timeout": PATIENCE, "ping_interval": None, "max_queue": None}
        return connect(url, subprotocols=protocols or None, origin=origin, proxy=None, **patient)

    @contextmanager
    def client(self):
        with self.socket("werkmeister.1", self.session(), origin=self.origin) as socket:
            yield Client(socket)


class Client:
    def __init__(self, socket):
        self.socket, self.heard = socket, []

    def until(self, **wanted):
        """The next message with these values."""
        end = time.monotonic() + PATIENCE
        while True:
            self.heard.append(message := json.loads(self.socket.recv(max(end - time.monotonic(), 0))))
            if wanted.items() <= message.items():
                return message

    def until_held_up(self):
        while WAITING not in self.until(type="job")["job"]["steps"]:
            pass

    def send(self, action, /, identity=None, **params):
        identity = identity or f"test-{next(_ids)}"
        self.socket.send(json.dumps({"id": identity, "action": action, "params": params}))
        return identity

    def ask(self, action, /, **params):
        return self.until(type="reply", id=self.send(action, **params))
