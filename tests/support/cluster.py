"""A cluster on loopback: a real kube-apiserver and etcd, and a test kubelet whose pods are local servers."""

import base64
import datetime
import ipaddress
import itertools
import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support import needs
from tests.support.port_blocks import claim_ports
from werkmeister.drivers import ports

PASSWORD = "open-sesame"


def until(condition, timeout=90):
    """The first true value of a condition, for which a connection that fails is not yet one."""
    deadline, last = time.monotonic() + timeout, None
    while time.monotonic() < deadline:
        try:
            if last := condition():
                return last
        except OSError as error:
            last = error
        time.sleep(0.05)
    raise AssertionError(f"waited {timeout} s in vain; the last result was {last!r}")


def _certificate(folder):
    """One that is its own authority, and serves every server and the admin."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=admin,O=system:masters")
    day = datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, traditional = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    (folder / "tls.crt").write_bytes(certificate.public_bytes(pem))
    (folder / "tls.key").write_bytes(key.private_bytes(pem, traditional, serialization.NoEncryption()))
    return folder / "tls.crt", folder / "tls.key"


def ask(port, request=b"PING\r\n", timeout=20):
    """The first line that answers a request on a new connection."""
    with socket.create_connection(("127.0.0.1", port), timeout) as connection, connection.makefile("rb") as answer:
        connection.sendall(request)
        return answer.readline()


def who(port, timeout=20):
    """The name that the Redis behind a port has under that key."""
    return ask(port, b"EVAL \"return {ok = redis.call('GET', 'who')}\" 0\r\n", timeout).decode().strip("+\r\n")


class Cluster:
    """The token `admin` may do anything, and `stranger` and `reader` only what a test grants them."""

    def __init__(self):
        self.bin = needs.conda_forge("kubernetes-server", "kubernetes-client", "etcd")
        self._exit = ExitStack()
        self.folder = Path(self._exit.enter_context(tempfile.TemporaryDirectory(prefix="cluster-")))
        block, claim = claim_ports()
        self._exit.callback(claim.close)
        self.ports, self._numbers = iter(block), itertools.count()
        self.api_port, self._etcd_port, self._kubelet_port = itertools.islice(self.ports, 3)
        self.certificate, self.key = _certificate(self.folder)
        trust = ssl.create_default_context(cafile=self.certificate)
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self._exit.close()
            raise
        return self

    def __exit__(self, *_error):
        self._exit.close()

    def _start(self):
        (self.folder / "tokens.csv").write_text("admin,admin,1,system:masters\nstranger,stranger,2\nreader,reader,3\n")
        etcd, peer = f"http://127.0.0.1:{self._etcd_port}", f"http://127.0.0.1:{next(self.ports)}"
        urls = [f"--{key}-urls={etcd}" for key in ("listen-client", "advertise-client")]
        urls += [f"--{key}-urls={peer}" for key in ("listen-peer", "initial-advertise-peer")]
        self.spawn(self.bin / "etcd", *urls, f"--initial-cluster=default={peer}", "--unsafe-no-fsync")
        script = Path(__file__).with_name("cluster_kubelet.py")
        self._kubelet = self.spawn(
            *(sys.executable, script, self.bin / "kubectl", self._kubelet_port, self.certificate, self.key),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.start_api()
        address = {"type": "InternalIP", "address": "127.0.0.1"}
        status = {"addresses": [address], "daemonEndpoints": {"kubeletEndpoint": {"Port": self._kubelet_port}}}
        self.api("POST", "/api/v1/nodes", {"metadata": {"name": "node"}, "status": status})

    def spawn(self, *argv, **options):
        with (self.folder / f"{Path(argv[0]).name}.log").open("ab") as log:
            defaults = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "cwd": self.folder}
            process = subprocess.Popen(list(map(str, argv)), **defaults | options)
        self._exit.enter_context(process)
        self._exit.callback(process.kill)
        return process

    def start_api(self):
        options = {
            "etcd-servers": f"http://127.0.0.1:{self._etcd_port}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": self.api_port,
            "endpoint-reconciler-type": "none",
            **dict.fromkeys(("tls-cert-file", "client-ca-file"), self.certificate),
            **dict.fromkeys(("tls-private-key-file", "service-account-key-file"), self.key),
            "service-account-signing-key-file": self.key,
            "service-account-issuer": "https://127.0.0.1",
            "service-cluster-ip-range": "10.96.0.0/16",
            "token-auth-file": "tokens.csv",
            "authorization-mode": "RBAC",
            "disable-admission-plugins": "ServiceAccount",
            "kubelet-preferred-address-types": "InternalIP",
        }
        self._api = self.spawn(self.bin / "kube-apiserver", *(f"--{key}={value}" for key, value in options.items()))
        until(lambda: self.api("GET", "/readyz") == b"ok", 240)

    def stop_api(self):
        self._api.kill()
        self._api.wait()

    @contextmanager
    def silence(self):
        """As when a VPN drops: nothing is refused, and nothing answered."""
        self._api.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._api.send_signal(signal.SIGCONT)

    def api(self, method, path, body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            f"https://127.0.0.1:{self.api_port}{path}",
            json.dumps(body).encode() if body else None,
            {"Authorization": "Bearer admin", "Content-Type": kind},
            method=method,
        )
        with self._opener.open(request, timeout=60) as answer:
            return answer.read()

    def order(self, verb, pod, **details):
        self._kubelet.stdin.write(json.dumps({"verb": verb, "pod": pod, **details}).encode() + b"\n")
        self._kubelet.stdin.flush()
        assert self._kubelet.stdout.readline() == b"done\n"

    def namespace(self):
        return Namespace(self, f"test-{next(self._numbers)}")

    def kubeconfig(self, namespace, **users):
        """`dev` is current, and has a certificate. `away` leads to a closed port. Each of `users` is one more."""
        certificate, key = (base64.b64encode(path.read_bytes()).decode() for path in (self.certificate, self.key))
        users = {
            "dev": {"client-certificate-data": certificate, "client-key-data": key},
            "away": {"token": "admin"},
            **users,
        }
        servers = dict.fromkeys(users, self.api_port) | {"away": next(self.ports)}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "dev",
            "clusters": [
                {
                    "name": name,
                    "cluster": {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": certificate},
                }
                for name, port in servers.items()
            ],
            "users": [{"name": name, "user": user} for name, user in users.items()],
            "contexts": [
                {"name": name, "context": {"cluster": name, "user": name, "namespace": namespace.name}}
                for name in users
            ],
        }

    def redis(self, *options, tls=False):
        """The port of a new Redis."""
        port = next(self.ports)
        files = (
            "--tls-cert-file",
            self.certificate,
            "--tls-key-file",
            self.key,
            "--tls-ca-cert-file",
            self.certificate,
        )
        listen = ("--port", 0, "--tls-port", port, *files) if tls else ("--port", port)
        self.spawn(needs.program("redis-server"), "--bind", "127.0.0.1", "--save", "", *listen, *options)
        until(lambda: ports.accepts("127.0.0.1", port))
        return port

    def postgres(self):
        """The port of a new PostgreSQL that wants TLS and a password."""
        port, folder = next(self.ports), Path(self._exit.enter_context(tempfile.TemporaryDirectory(prefix="postgres-")))
        # It refuses to run as root.
        account = {"user": "nobody"} if os.getuid() == 0 else {}
        secrets = {"password": PASSWORD, "tls.crt": self.certificate.read_text(), "tls.key": self.key.read_text()}
        for name, text in {**secrets, "hba": "hostssl all all 127.0.0.1/32 scram-sha-256\n"}.items():
            (folder / name).touch(0o600)
            (folder / name).write_text(text)
        for path in (folder, *folder.iterdir()) if account else ():
            shutil.chown(path, "nobody")
        initdb = [needs.program("initdb"), "--no-sync", "--username=postgres", "--pwfile=password", "data"]
        subprocess.run(initdb, cwd=folder, check=True, capture_output=True, **account)
        settings = {"listen_addresses": "127.0.0.1", "port": port, "unix_socket_directories": "", "ssl": "on"}
        settings |= {"ssl_cert_file": "../tls.crt", "ssl_key_file": "../tls.key", "hba_file": folder / "hba"}
        flags = (f"--{key}={value}" for key, value in settings.items())
        server = self.spawn(needs.program("postgres"), "-D", "data", *flags, cwd=folder, **account)
        self._exit.callback(lambda: (server.send_signal(signal.SIGQUIT), server.wait()))
        until(lambda: sql(port, "select 1") == "1")
        return port


def sql(port, statement):
    argv = [needs.program("psql"), "-XAtc", statement, f"postgres://postgres:{PASSWORD}@127.0.0.1:{port}/postgres"]
    return subprocess.run(argv, capture_output=True, text=True, timeout=60, check=False).stdout.strip()


class Namespace:
    """No controller runs, so a test makes and ends the pods itself."""

    def __init__(self, cluster, name):
        self.cluster, self.name, self.path = cluster, name, f"/api/v1/namespaces/{name}"
        cluster.api("POST", "/api/v1/namespaces", {"metadata": {"name": name}})

    def pod(self, name, port, *, app=None, ready=True, passes_eof=False):
        """A pod whose port 6379, named `main`, is the local `port`."""
        container = {"name": "main", "image": "none", "ports": [{"name": "main", "containerPort": 6379}]}
        about = {"name": name, "labels": {"app": app or name.partition("-")[0]}}
        self.cluster.api(
            "POST", f"{self.path}/pods", {"metadata": about, "spec": {"nodeName": "node", "containers": [container]}}
        )
        self.cluster.order("run", f"{self.name}/{name}", ports={6379: port} if port else {}, passes_eof=passes_eof)
        self.set_ready(name, ready)

    def set_ready(self, pod, ready):
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": str(ready)}]}
        self.cluster.api("PATCH", f"{self.path}/pods/{pod}/status", {"status": status})

    def delete(self, pod):
        self.cluster.api("DELETE", f"{self.path}/pods/{pod}?gracePeriodSeconds=0")
        self.cluster.order("kill", f"{self.name}/{pod}")

    def wedge(self, pod):
        """The tunnels that it has now go on accepting, and never answer again. New ones work."""
        self.cluster.order("wedge", f"{self.name}/{pod}")

    def service(self, name):
        spec = {"selector": {"app": name}, "ports": [{"name": "front", "port": 80, "targetPort": "main"}]}
        self.cluster.api("POST", f"{self.path}/services", {"metadata": {"name": name}, "spec": spec})

    def deployment(self, name):
        template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "none"}]}}
        selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": [name]}]}
        deployment = {"metadata": {"name": name}, "spec": {"selector": selector, "template": template}}
        self.cluster.api("POST", f"/apis/apps/v1/namespaces/{self.name}/deployments", deployment)

    @contextmanager
    def kubectl(self, target, remote_port=6379):
        """Plain `kubectl port-forward`. Yields its process and its port."""
        folder = self.cluster.folder
        config, log = folder / f"{self.name}.kubeconfig", folder / f"{self.name}-{os.urandom(4).hex()}.out"
        if not config.exists():
            config.write_text(json.dumps(self.cluster.kubeconfig(self)))
        argv = [self.cluster.bin / "kubectl", f"--kubeconfig={config}", f"--cache-dir={folder}/cache", "port-forward"]
        with log.open("wb") as output:
            process = self.cluster.spawn(*argv, "--address=127.0.0.1", target, f":{remote_port}", stdout=output)
        try:
            yield process, int(until(lambda: re.search(r"127\.0\.0\.1:(\d+) ", log.read_text()))[1])
        finally:
            with suppress(OSError):
                process.kill()
