"""`werkmeister hook gate` and `werkmeister hook context`: the agent's JSON in, and its JSON out."""

from __future__ import annotations

import json
import os
import sys

from werkmeister.base import decoding
from werkmeister.model import places
from werkmeister.parts.agent import gate, sessions
from werkmeister.parts.agent.loose_json import as_map, as_text


def _request() -> dict[str, object]:
    if sys.stdin is None or sys.stdin.isatty():
        return {}
    try:
        return as_map(json.loads(decoding.text_of(sys.stdin.buffer.read(), lenient=True)))
    except (ValueError, RecursionError):
        return {}


def _folders(request: dict[str, object]) -> list[str]:
    """Where the agent works. In a linked repo its current folder is outside the workspace, but its project is not."""
    try:
        here = as_text(request.get("cwd")) or os.getcwd()
    except OSError:
        here = ""
    return [here, os.environ.get("CLAUDE_PROJECT_DIR", ""), os.environ.get("WERKMEISTER_WORKSPACE", "")]


def _gate(request: dict[str, object]) -> dict[str, object]:
    given = as_map(request.get("tool_input"))
    path = as_text(given.get("file_path")) or as_text(given.get("notebook_path"))
    if not path or request.get("tool_name", "Edit") not in gate.EDITING_TOOLS:
        return {}
    folders = _folders(request)
    conversation = (as_text(request.get("session_id")), as_text(request.get("agent_id")))
    verdict = gate.judge(os.path.join(folders[0], os.path.expanduser(path)), folders, conversation)
    # Never "allow": that would skip the agent's own permission prompt.
    if verdict.denial:
        said = {"permissionDecision": "deny", "permissionDecisionReason": verdict.denial}
    elif verdict.warning or verdict.advice:
        said = {"additionalContext": "\n\n".join(filter(None, (verdict.warning, verdict.advice)))}
    else:
        return {}
    reply: dict[str, object] = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **said}}
    return reply | {"systemMessage": verdict.warning} if verdict.warning else reply


def _context(request: dict[str, object]) -> dict[str, object]:
    # The gate must not pay for these.
    from pathlib import Path

    from werkmeister.base.environment import Environment
    from werkmeister.base.home import Home
    from werkmeister.base.runs import Run
    from werkmeister.parts.agent import briefing

    workspace = places.workspace_around(*_folders(request))
    if not workspace:
        return {}
    has_forgotten = request.get("source") in ("compact", "clear")
    sessions.forget(workspace, as_text(request.get("session_id")) if has_forgotten else None)
    env = Environment.of_process()
    text = briefing.compose(Run(Home.find(env), env, check=True), Path(workspace))
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}


_HOOKS = {"gate": _gate, "context": _context}


def main(arguments: list[str]) -> int:
    # The usual code for wrong arguments is 2, which would make the agent drop its edit.
    if arguments[0] not in _HOOKS:
        print(f'error: There is no hook "{arguments[0]}". Known: context, gate.', file=sys.stderr)
        return 1
    try:
        if reply := _HOOKS[arguments[0]](_request()):
            print(json.dumps(reply), flush=True)
    except Exception as error:
        print(f"warning: The {arguments[0]} hook did nothing: {error}", file=sys.stderr)
    return 0
