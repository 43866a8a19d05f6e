"""The command line. Each command is one file in `commands`, and is imported only when it is asked for."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from pathlib import Path
from typing import Annotated

import typer

from werkmeister.base.errors import WerkmeisterError
from werkmeister.base.release import __version__
from werkmeister.cli import commands
from werkmeister.cli.terminal import terminal


def _show_version(wanted: bool) -> None:
    if wanted:
        terminal.out(f"werkmeister {__version__}")
        raise typer.Exit


def _options(
    home: Annotated[Path | None, typer.Option(help="The folder with the config and state.", file_okay=False)] = None,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show Ansible's own output.")] = False,
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A running sandbox for every feature branch, many side by side on one machine."""
    terminal.home_option, terminal.verbose = home, verbose


def _describe_in_full(app: typer.Typer) -> None:
    """A list of commands cuts each description off at the line's end, unless it is given as the short one."""
    for entry in app.registered_commands:
        entry.short_help = (inspect.getdoc(entry.callback) or "").partition("\n\n")[0]
    for group in app.registered_groups:
        if group.typer_instance:
            group.short_help = group.typer_instance.info.help
            _describe_in_full(group.typer_instance)


def build(word: str = "") -> typer.Typer:
    """The application, with only the command that `word` names, or else with all."""
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        # The boxed help shows "<bool>" behind a flag, as if it took a value.
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    modules = {module.name.replace("_", "-"): module.name for module in pkgutil.iter_modules(commands.__path__)}
    for name in [word] if word in modules else modules:
        command = importlib.import_module(f"{commands.__name__}.{modules[name]}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    _describe_in_full(app)
    return app


def run(arguments: list[str]) -> None:
    # Click drops the --, and with it the line between our words and the user's command.
    if "--" in arguments:
        split = arguments.index("--")
        arguments, terminal.trailing = arguments[:split], arguments[split + 1 :]
    with terminal.ending_on_error():
        try:
            build(arguments[0] if arguments else "")(arguments, prog_name="werkmeister")
        except ModuleNotFoundError as error:
            if error.name not in ("anyio", "mcp", "pydantic", "starlette", "uvicorn", "websockets"):
                raise
            fix = "Run the bootstrap playbook on this host from its controller, which installs it."
            raise WerkmeisterError(f"This command needs {error.name}, which this installation lacks. {fix}") from error
