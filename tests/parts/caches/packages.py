"""Packages made for the tests, and a source on loopback that serves them to npm's kind and to uv and pip."""

import base64
import functools
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.support import needs

GREETING = "hello from a package"


def tools(name):
    """The folder with a real package manager."""
    if name == "bun":
        return needs.conda_forge("bun")
    if name == "yarn4":
        return needs.conda_forge("yarn>=4", "nodejs=22")
    return needs.conda_forge("pnpm", "nodejs=22", "yarn=1.22", "uv")


def _tarball(manifest, files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=0) as archive:
        for name, content in {**files, "package.json": json.dumps(manifest).encode()}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return manifest, packed.getvalue()


@functools.cache
def _npm_package(name):
    if name == "pnpm":
        root = tools("pnpm").parent / "lib" / "node_modules" / "pnpm"
        paths = [*root.glob("bin/*"), *root.glob("dist/*js"), *root.glob("dist/pnpmrc")]
        version = json.loads((root / "package.json").read_text())["version"]
        files = {str(path.relative_to(root)): path.read_bytes() for path in paths}
        return _tarball({"name": name, "version": version, "bin": {"pnpm": "bin/pnpm.cjs"}}, files)
    if name == "@yarnpkg/cli-dist":
        files = {"yarn.js": (tools("yarn4") / "yarn.js").read_bytes()}
        return _tarball({"name": name, "version": "4.0.0", "bin": {"yarn": "yarn.js"}}, files)
    return _tarball({"name": name, "version": "1.0.0"}, {"index.js": f"module.exports = {GREETING!r}".encode()})


@functools.cache
def _wheel(name):
    about = f"{name}-1.0.dist-info"
    files = {
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{name}.py": f"TEXT = {GREETING!r}\n",
    }
    if name == "uv":
        files["uv-1.0.data/scripts/uv"] = (tools("uv") / "uv").read_bytes()
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{about}/RECORD"))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100755 << 16
            archive.writestr(entry, content)
    return packed.getvalue()


def _answer(path, host):
    if path.endswith(".whl"):
        return "application/zip", _wheel(path.split("/")[-1].partition("-")[0])
    if path.startswith("simple/"):
        name = path.split("/")[1]
        wheel, digest = f"{name}-1.0-py3-none-any.whl", hashlib.sha256(_wheel(name)).hexdigest()
        return "text/html", f'<a href="/files/{wheel}#sha256={digest}">{wheel}</a>'.encode()
    name, is_file, _rest = path.partition("/-/")
    manifest, content = _npm_package(name)
    if is_file:
        return "application/octet-stream", content
    version = manifest["version"]
    dist = {
        "tarball": f"http://{host}/{name}/-/{name.split('/')[-1]}-{version}.tgz",
        "integrity": f"sha512-{base64.b64encode(hashlib.sha512(content).digest()).decode()}",
        "shasum": hashlib.sha1(content).hexdigest(),
    }
    about = {"name": name, "dist-tags": {"latest": version}, "versions": {version: {**manifest, "dist": dist}}}
    return "application/json", json.dumps({**about, "time": {version: "2020-01-01T00:00:00Z"}}).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path).lstrip("/")
        self.server.asked.append(path)
        kind, body = _answer(path, self.headers["Host"])
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        # As public indexes do: a file never changes, and a listing may.
        self.send_header("Cache-Control", "max-age=365000000" if path.endswith((".whl", ".tgz")) else "no-cache")
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_arguments):
        pass


class Source(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.asked = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def switch_off(self):
        self.shutdown()
        self.server_close()

    def __exit__(self, *_error):
        self.switch_off()

    def variables(self, url=None):
        """What points each manager here, and keeps it from asking any other host."""
        url = url or self.url
        return {
            "npm_config_registry": url,
            "npm_config_update_notifier": "false",
            "npm_config_fetch_retries": "0",
            "npm_config_audit": "false",
            "BUN_CONFIG_REGISTRY": url,
            "DO_NOT_TRACK": "1",
            "YARN_REGISTRY": url,
            "YARN_NPM_REGISTRY_SERVER": url,
            "YARN_UNSAFE_HTTP_WHITELIST": "*",
            "YARN_ENABLE_TELEMETRY": "0",
            "UV_DEFAULT_INDEX": f"{url}/simple",
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_HTTP_RETRIES": "0",
            "PIP_INDEX_URL": f"{url}/simple",
        }
