"""`werkmeister mcp`."""

from __future__ import annotations

import os

from werkmeister.base.errors import WerkmeisterError
from werkmeister.base.home import Home
from werkmeister.cli import targets
from werkmeister.cli.terminal import terminal


def command() -> None:
    """Serve tools for sandboxes to a coding agent, by the Model Context Protocol on standard input and output."""
    # A host may lack the libraries of the servers, and `--help` must work there too.
    from werkmeister.mcp_server.server import Server

    try:
        run = terminal.reading()
        home, here = run.home, targets.implied_name(run)
    except WerkmeisterError as error:
        # A broken file is when an agent needs the tools most.
        terminal.warn(str(error))
        home, here = Home.find(terminal.env, terminal.home_option), None
    # The current folder may be a workspace that one of the tools removes.
    os.chdir("/")
    Server(home, terminal.env, here).run("stdio")
