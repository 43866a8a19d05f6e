"""`werkmeister agent`."""

from __future__ import annotations

import os
import shlex
import shutil

from werkmeister.base.commands import Command
from werkmeister.base.errors import InputError
from werkmeister.cli import targets
from werkmeister.cli.terminal import terminal
from werkmeister.parts.notes import ledger
from werkmeister.parts.stack import shells
from werkmeister.parts.stack.live import LiveStack
from werkmeister.records import stack_records

_KNOWN = ("claude", "codex", "gemini", "opencode", "cursor-agent", "copilot", "aider")


def _usual_agent() -> list[str]:
    try:
        chosen = shlex.split(os.environ.get("WERKMEISTER_AGENT", ""))
    except ValueError as error:
        raise InputError(f"WERKMEISTER_AGENT is not a command: {error}. Correct its quotes.") from error
    if argv := chosen or [name for name in _KNOWN if shutil.which(name)][:1]:
        return argv
    raise InputError(
        f"None of {', '.join(_KNOWN)} is on PATH. Give your agent's command after --, or set WERKMEISTER_AGENT."
    )


def command(feature: targets.FeatureArgument = None) -> None:
    """Start your coding agent in a feature's workspace.

    It starts at the workspace's root, where its hooks are, with the feature's environment. The agent is the command
    after --, else $WERKMEISTER_AGENT, else the first well-known one on PATH.
    """
    run = terminal.reading()
    found = targets.feature(run, feature)
    argv = terminal.trailing or _usual_agent()
    own = {"WERKMEISTER_FEATURE": found.name, "WERKMEISTER_WORKSPACE": str(found.workspace)}
    stack = stack_records.stack(run.home, found.slug)
    variables = shells.variables(LiveStack(run, stack)) if stack else {"WERKMEISTER_HOME": str(run.home.path)}
    env = {**os.environ, **own, **variables}
    env["PATH"] = os.pathsep.join([str(run.home.command.parent), env.get("PATH", os.defpath)])
    terminal.become(Command(argv, env, ledger.folder_of(found)))
