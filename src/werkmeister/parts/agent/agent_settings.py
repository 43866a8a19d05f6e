"""Our entries in the agent's own JSON files. All else in them is the user's."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from werkmeister.base import decoding, files
from werkmeister.base.errors import InputError
from werkmeister.base.home import Home
from werkmeister.base.runs import Change, Run
from werkmeister.parts.agent import gate

SETTINGS, SERVERS = ".claude/settings.json", ".mcp.json"
_OUR_HOOK = re.compile(r"""(^|/)werkmeister['"]? +hook +(gate|context) *$""")
_EVENTS = {"gate": "PreToolUse", "context": "SessionStart"}
Edit = Callable[[dict[str, Any]], None]


def _section(data: dict[str, Any], key: str, kind: type) -> Any:
    if data.get(key) is None:
        data[key] = kind()
    if not isinstance(data[key], kind):
        raise ValueError(f'"{key}" must be {"an object" if kind is dict else "a list"}')
    return data[key]


def _without_ours(groups: list[Any]) -> list[Any]:
    def is_ours(hook: object) -> bool:
        return isinstance(hook, dict) and bool(_OUR_HOOK.search(str(hook.get("command"))))

    kept = []
    for group in groups:
        listed = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(listed, list) or not any(map(is_ours, listed)):
            kept.append(group)
        elif theirs := [hook for hook in listed if not is_ours(hook)]:
            kept.append({**group, "hooks": theirs})
    return kept


def hooks(home: Home, *wanted: str) -> Edit:
    """Have these of our hooks, and no others of ours."""

    def edit(data: dict[str, Any]) -> None:
        events = _section(data, "hooks", dict)
        for name, event in _EVENTS.items():
            command = f"{shlex.quote(str(home.command))} hook {name}"
            matcher = {"matcher": "|".join(gate.EDITING_TOOLS)} if name == "gate" else {}
            ours = [{**matcher, "hooks": [{"type": "command", "command": command}]}] if name in wanted else []
            groups = _section(events, event, list)
            others = _without_ours(groups)
            if [group for group in groups if [group] != ours] != others or len(groups) != len(others + ours):
                events[event] = others + ours
            if not events[event]:
                del events[event]
        if not events:
            del data["hooks"]

    return edit


def server(home: Home, *, present: bool) -> Edit:
    def edit(data: dict[str, Any]) -> None:
        servers = _section(data, "mcpServers", dict)
        entry = _section(servers, "werkmeister", dict)
        entry.update(type="stdio", command=str(home.command), args=["mcp"])
        _section(entry, "env", dict)["WERKMEISTER_HOME"] = str(home.path)
        if not present:
            del servers["werkmeister"]
        if not servers:
            del data["mcpServers"]

    return edit


def _no_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Writing the file back would lose one of the two."""
    keys = [key for key, _value in pairs]
    if len(set(keys)) < len(keys):
        raise ValueError(f'"{next(key for key in keys if keys.count(key) > 1)}" is set twice')
    return dict(pairs)


def reconcile(run: Run, path: Path, edit: Edit) -> None:
    """Write only when the meaning differs, so that the user's layout lasts as long as it can."""
    try:
        text = decoding.decode(files.read_bytes(path) or b"", str(path)).rstrip()
        before, data = (json.loads(text or "{}", object_pairs_hook=_no_twins) for _copy in range(2))
        if not isinstance(data, dict):
            raise ValueError("it must hold an object")
        edit(data)
    except (ValueError, RecursionError, InputError) as error:
        cause = f"{path}: {error}" if not isinstance(error, InputError) else str(error).rstrip(".")
        if isinstance(error, json.JSONDecodeError):
            cause = f"{path}, line {error.lineno}: this is not valid JSON ({error.msg})"
        run.warn(f"{cause}. It is left alone, without Werkmeister's entries. Correct it, and run again.")
        return
    if data == before:
        return
    if not data:
        run.delete(path)
        return
    written = json.dumps(data, indent=2, ensure_ascii=False).encode(errors="backslashreplace").decode()
    run.edit(path, f"{written}\n")
    if before:
        # The user's part may hold tokens, and a diff would show them.
        run.changes[-1] = Change(run.changes[-1].summary, path)
