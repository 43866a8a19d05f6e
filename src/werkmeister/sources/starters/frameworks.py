"""Recognising an app by its files, and how its development server must be started to serve a feature."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from werkmeister.base import files
from werkmeister.base.errors import InputError
from werkmeister.model import rails, toolchains
from werkmeister.model.toolchains import Language, Toolchain

_SKIPPED = ("node_modules", "vendor", "venv", "dist", "build", "tmp", "test", "tests", "examples", "fixtures")
_DEEPEST = 2


@dataclass(frozen=True)
class App:
    framework: str
    path: str
    command: str
    port: int
    hosts: str
    """What to know about the hostnames that it answers to."""
    install: str | None = None
    """The command that installs its packages, where the built-in step does not."""
    environment: Mapping[str, str] = field(default_factory=dict)
    to_do: str | None = None
    """A change to its own config, without which it would not serve a feature's hostname."""


def within(path: str, command: str) -> str:
    return command if path == "." else f"cd {shlex.quote(path)} && {command}"


def _folders(folder: Path, depth: int = 0) -> Iterator[Path]:
    yield folder
    for child in sorted(folder.iterdir()) if depth < _DEEPEST else ():
        is_own = not (child.name.startswith(".") or child.name in _SKIPPED or child.is_symlink())
        if is_own and child.is_dir() and not (child / ".git").exists():
            yield from _folders(child, depth + 1)


def _texts(folder: Path, *patterns: str) -> str:
    paths = (path for pattern in patterns for path in sorted(folder.glob(pattern)) if path.is_file())
    return "\n".join(files.read_text(path) or "" for path in paths)


def _package(folder: Path) -> tuple[set[str], str]:
    """The names of a Node package's dependencies, and its dev script."""
    path = folder / "package.json"
    try:
        package: Any = json.loads(files.read_bytes(path) or b"{}")
        needs = {*(package.get("dependencies") or ()), *(package.get("devDependencies") or ())}
        return needs, str((package.get("scripts") or {}).get("dev", ""))
    except (ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{path} is not a valid package file: {error}. Correct it.") from error


def _locked(language: Language, folders: Sequence[Path]) -> Toolchain | None:
    """The tool that runs programs in the first of these folders that has a lock file of one."""
    tools = [tool for tool in toolchains.of_language(language) if tool.run_program]
    found = (tool for folder in folders for tool in tools for name in tool.lock_files if (folder / name).is_file())
    return next(found, None)


def _node(root: Path, folder: Path, path: str, domain: str) -> App | None:
    needs, script = _package(folder)
    above = [each for each in (folder, *folder.parents) if each.is_relative_to(root)]
    locked = _locked(toolchains.JAVASCRIPT, above)
    tool, install = locked or toolchains.NPM, None if locked else toolchains.NPM.setup_command

    def start(program: str) -> str:
        """The dev script keeps the project's own options, but only a single command takes ours."""
        return (
            tool.run_dev_script if re.fullmatch(rf"{program}( [^&|;]*)?", script) else f"{tool.run_program} {program}"
        )

    if "next" in needs and ("next" in script or _texts(folder, "next.config.*")):
        advice = f'allowedDevOrigins: ["**.{domain}"]'
        is_set = f"**.{domain}" in _texts(folder, "next.config.*")
        command = f'{start("next dev")} --hostname "$HOST" --port "$PORT"'
        hosts = f"Next.js may keep hot reload from a feature's hostname unless its config has {advice}."
        return App(
            "Next.js", path, command, 3000, hosts, install, to_do=None if is_set else f"Add {advice} to next.config."
        )
    if "vite" in needs and ("vite" in script.split() or (folder / "index.html").is_file()):
        command = f'{start("vite")} --host "$HOST" --port "$PORT" --strictPort'
        hosts = "Vite allows all names below .localhost. The variable is for any other local_domain."
        allowed = {"__VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS": ".{feature}.{{local_domain}}"}
        return App("Vite", path, command, 5173, hosts, install, allowed)
    return None


def _django(folder: Path, path: str, domain: str) -> App | None:
    if "django" not in _texts(folder, "manage.py").lower():
        return None
    tool = _locked(toolchains.PYTHON, [folder])
    python, install = (f"{tool.run_program} python", tool.setup_command or None) if tool else ("python3", None)
    settings = _texts(folder, "*/settings.py", "*/settings/*.py")
    lists = re.findall(r"^ALLOWED_HOSTS\b[^=\n]*=\s*(\[[^]]*\]|.*)", settings, re.MULTILINE)
    reading = (re.search(r"""(?:env|environ|config)[\w.]*[(\[]\s*["'](\w*HOSTS)["']""", each) for each in lists)
    environment = {match[1]: ".{{local_domain}},localhost,127.0.0.1" for match in reading if match}
    allows = rf"""["'](\*|\.{re.escape(domain)})["']""" + (r"|^\[\s*\]" if domain == "localhost" else "")
    is_open = environment or any(re.search(allows, each) for each in lists) or (not lists and domain == "localhost")
    return App(
        "Django",
        path,
        f'{python} manage.py runserver "$HOST:$PORT"',
        8000,
        "With DEBUG on and ALLOWED_HOSTS empty, Django allows all names below .localhost.",
        install,
        environment,
        None if is_open else f'Add ".{domain}" to ALLOWED_HOSTS in its development settings.',
    )


def _rails(folder: Path, path: str) -> App | None:
    if not (environment := rails.hosts_for(folder)):
        return None
    program = "bin/rails" if (folder / "bin" / "rails").is_file() else f"{toolchains.BUNDLER.run_program} rails"
    hosts = "Rails allows one label before .localhost, and a feature's hostname has two."
    is_old = re.search(r"(?m)^ +railties \(6\.", _texts(folder, "Gemfile.lock"))
    is_told = rails.HOSTS in _texts(folder, "config/application.rb", "config/environments/development.rb")
    to_do = rails.ADVICE if is_old and not is_told else None
    command = f'{program} server --binding "$HOST" --port "$PORT"'
    return App("Rails", path, command, 3000, hosts, toolchains.BUNDLER.setup_command, environment, to_do)


def find(root: Path, domain: str) -> list[App]:
    """The apps at the repo's root and up to two folders down."""
    found = []
    for folder in _folders(root):
        path = str(folder.relative_to(root))
        found += [_rails(folder, path), _django(folder, path, domain), _node(root, folder, path, domain)]
    return [app for app in found if app]
