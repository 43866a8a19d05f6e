"""Writing config.yaml, and the env files that are a copy of it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from werkmeister.base import decoding, settings_schema
from werkmeister.base import settings as home_settings
from werkmeister.base.documents import loading
from werkmeister.base.documents.validation import validate
from werkmeister.base.environment import Environment
from werkmeister.base.errors import InputError
from werkmeister.base.runs import Run
from werkmeister.base.settings import Settings
from werkmeister.base.tables import columns
from werkmeister.parts.account import backups, dotfiles, editing, env_files, exports
from werkmeister.parts.account.exports import Export

SECTIONS = {
    "repos_root": "paths",
    "workspaces_root": "paths",
    "local_domain": "ingress",
    "http_port": "ingress",
    "https_port": "ingress",
    "subnet_range": "docker",
}
_FOLDERS = ("repos_root", "workspaces_root")
_UNSET = {"http_port": "11080, or a free one", "https_port": "off"}
_NEW = "# Werkmeister's settings. After an edit, run `werkmeister config`, so that new shells see it.\nversion: 1\n"


def _old_exports(run: Run) -> dict[str, Export]:
    """What the earlier tool, or a person, exported. As in the shell, the last line wins."""
    script = run.home.path / "env.sh"
    paths = [*([script] if env_files.is_foreign(script) else []), *dotfiles.zshenvs(run.env)]
    found = [export for path in paths for export in exports.find(run.env, path, dotfiles.lines(path)) if export.value]
    newer_last = sorted(found, key=lambda each: each.name.startswith("WERKMEISTER_"))
    return {export.key.lower(): export for export in newer_last}


def _refuse_another_config(env: Environment, export: Export | None, settings: Settings) -> None:
    named = env.absolute(export.value) if export and export.value else None
    if export and named and named.is_file() and named.resolve() != settings.config_file.resolve():
        raise InputError(
            f"{export.where}: {export.name} names {named}, but this run would use {settings.config_file}. To take "
            f"that file over, run this with {export.name} set as it is there. To leave it behind, delete the line."
        )


def _short(run: Run, folder: Path) -> str:
    """A folder as the config should name it, so that the file suits another account too."""
    if folder == run.home.path / "workspaces":
        return "workspaces"
    account = run.env.absolute("~")
    return f"~/{folder.relative_to(account)}" if account in folder.parents else str(folder)


def _values(run: Run, before: Settings, written: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, str | None]:
    """What is given wins, then the file, then an old export, then the environment and the defaults."""
    values: dict[str, str | None] = {key: str(given[key]) or None for key in SECTIONS if given.get(key) is not None}
    old = _old_exports(run)
    _refuse_another_config(run.env, old.get("config_file"), before)
    for key in _FOLDERS:
        export = old.get(key)
        exported = run.env.absolute(export.value) if export and export.value else None
        if key in values:
            values[key] = values[key] or {"repos_root": "~/workspace", "workspaces_root": "workspaces"}[key]
        elif not (written.get("paths") or {}).get(key):
            values[key] = _short(run, exported or getattr(before, key))
        elif export and exported != getattr(before, key):
            run.warn(f"{export.where} sets {export.name} to {exported}, but paths.{key} in the config wins.")
    return values


def _check(env: Environment, values: Mapping[str, str | None]) -> None:
    for key, value in values.items():
        validate("The new settings", {SECTIONS[key]: {key: value}}, {}, settings_schema.CONFIG)
        if key in _FOLDERS and value and (not value.isprintable() or env.absolute(value).is_file()):
            raise InputError(f"The new settings: paths.{key} is {value!r}, which cannot be a folder. Name one.")


def _ports_file(run: Run, base_port: object) -> tuple[Path, str]:
    """The file, and its text with that first port. Changing it moves each feature's ports at its next `up`."""
    path = loading.find(run.home.path / "ports.yaml")
    text, value = decoding.decode(loading.read(path) or b"", str(path)), str(base_port) or None
    written = (loading.load(run, path, settings_schema.PORTS).data.get("feature_slots") or {}).get("base_port")
    if value == (None if written is None else str(written)):
        return path, text
    return path, editing.with_value(text or "version: 1\n", "feature_slots", "base_port", value)[0]


def describe(settings: Settings) -> dict[str, Any]:
    values = {key: getattr(settings, key) for key in SECTIONS}
    values |= {key: str(values[key]) for key in _FOLDERS}
    rows = [(f"{SECTIONS[key]}.{key}", str(value or _UNSET[key])) for key, value in values.items()]
    values["base_port"] = settings.slots.ports(1)[0]
    rows.append(("feature_slots.base_port", str(values["base_port"])))
    return {
        "config_file": str(settings.config_file),
        "settings": values,
        "summary": [f"Settings in {settings.config_file}", *columns(rows, "  ")],
    }


def converge(run: Run, given: Mapping[str, Any]) -> dict[str, Any]:
    """None leaves a setting alone, and "" takes it back to its default."""
    before = home_settings.load(run)
    path = before.config_file
    content = loading.read(path) or b""
    written = loading.from_content(run, str(path), content, settings_schema.CONFIG).data
    values = _values(run, before, written, given)
    _check(run.env, values)
    text = original = decoding.decode(content, str(path))
    is_kept = True
    for key, value in values.items():
        now = (written.get(SECTIONS[key]) or {}).get(key)
        if value != (None if now is None else str(now)):
            text, kept = editing.with_value(text or _NEW, SECTIONS[key], key, value)
            is_kept &= kept
    ports = None if given.get("base_port") is None else _ports_file(run, given["base_port"])
    after = home_settings.load(run, config=text.encode(), ports=ports[1].encode() if ports else None)
    if ports and ports[1]:
        run.edit(*ports)
    if not is_kept:
        run.warn(f"{path} could not be edited in place, so it is written anew. Your copy is {backups.copy(run, path)}.")
    if text != original:
        run.edit(path, text)
    env_files.write(run, after)
    return describe(after)
