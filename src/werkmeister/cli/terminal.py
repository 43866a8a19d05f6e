"""The one object that owns output and exit codes. Results go to standard output, and all else to standard error."""

from __future__ import annotations

import json
import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NoReturn

from werkmeister.base.commands import Command
from werkmeister.base.environment import Environment
from werkmeister.base.errors import WerkmeisterError
from werkmeister.base.events import Kind
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.lifecycle.request import Request

if TYPE_CHECKING:
    from werkmeister.cli.playbooks import Outcome

EXIT_CODES = {"failed": 1, "input": 2, "refused": 3, "unavailable": 4}
_COLOURS = {"healthy": 32, "starting": 33, "unknown": 33, "unhealthy": 31, "broken": 31, "stopped": 2, "paused": 2}
_COLOURS |= dict.fromkeys(("no_pod", "not_found", "unreachable", "login_expired", "denied", "port_busy"), 31)
_COLOURS |= {"no_kubeconfig": 31, "unknown_context": 31, "idle": 2}
_STATE = re.compile(rf"(?<=  )({'|'.join(_COLOURS)})(?=  |$)")
# The engine names no flag, since several surfaces show its errors.
_SETTING = re.compile(r'\b([Ss])et "(force|runtime|standalone)"(?: to(?= process))?')


def _paint(text: str, colour: int, stream: IO[str]) -> str:
    return f"\033[{colour}m{text}\033[0m" if stream.isatty() and not os.environ.get("NO_COLOR") else text


@dataclass
class Terminal:
    home_option: Path | None = None
    verbose: bool = False
    trailing: list[str] | None = None
    """The words after --."""
    env: Environment = field(default_factory=Environment.of_process)
    _warned: set[str] = field(default_factory=set)

    def reading(self) -> Run:
        """A run of the engine that can only read. Inside a workspace, the home is by default that workspace's."""
        from werkmeister.records import features

        run = Run(Home.find(self.env, self.home_option), self.env, check=True)
        if not self.home_option and not os.environ.get("WERKMEISTER_HOME"):
            here = features.around(run, current_folder())
            if here and here.intent and here.intent.home and os.path.isdir(here.intent.home):
                run.home = Home.find(self.env, here.intent.home)
        return run

    def out(self, *lines: str) -> None:
        for line in lines:
            print(line, flush=True)

    def table(self, lines: Iterable[str]) -> None:
        """Print lines whose columns hold states."""
        self.out(*(_STATE.sub(lambda state: _paint(state[0], _COLOURS[state[0]], sys.stdout), line) for line in lines))

    def json(self, value: Any) -> None:
        self.out(json.dumps(value, indent=2, default=str))

    def note(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def warn(self, *warnings: str) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self.note(f"{_paint('warning:', 33, sys.stderr)} {warning}")

    def fail(self, error: WerkmeisterError) -> NoReturn:
        text = _SETTING.sub(lambda said: f"{'Use' if said[1] == 'S' else 'use'} --{said[2]}", str(error))
        self.note(f"{_paint('error:', 31, sys.stderr)} {text}")
        sys.exit(EXIT_CODES[error.kind])

    @contextmanager
    def ending_on_error(self) -> Iterator[None]:
        try:
            yield
        except WerkmeisterError as error:
            self.fail(error)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)

    def become(self, command: Command) -> NoReturn:
        """Hand this process to another program, whose exit code is then ours."""
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        try:
            os.chdir(command.cwd or ".")
            os.execvpe(command.argv[0], tuple(command.argv), {**command.env, "PWD": os.getcwd()})
        except OSError as error:
            self.note(f"{_paint('error:', 31, sys.stderr)} Could not run {command.argv[0]}: {error.strerror}.")
            sys.exit(127)

    def confirm(self, question: str, *, yes: bool) -> bool:
        """With nobody to ask, the answer is no."""
        if yes:
            return True
        if not sys.stdin.isatty():
            self.note("Nothing was changed. Add --yes to go ahead.")
            return False
        import typer

        return bool(typer.confirm(question, err=True))

    @contextmanager
    def progress(self, title: str) -> Iterator[Callable[[str], None]]:
        """A spinner with the latest step at a terminal, and a line for each step elsewhere."""
        if self.verbose or not sys.stderr.isatty():
            yield lambda step: None if step.startswith("create /") else self.note(f"{title}: {step}")
            return
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text(title)) as spinner:
            yield lambda step: spinner.update(Text(f"{title}: {step}", no_wrap=True, overflow="ellipsis"))

    @contextmanager
    def working(self, run: Run, title: str, *, check: bool = False) -> Iterator[Run]:
        """A run that may change things, with its progress and its warnings shown."""
        from werkmeister.lifecycle import runner

        def listener(kind: Kind, text: str) -> None:
            if kind is Kind.WARNING:
                self.warn(text)
            elif kind is Kind.STEP or self.verbose:
                show(text)

        self.warn(*run.warnings)
        run = replace(run, check=check, changes=[], listener=listener)
        with self.progress(title) as show, runner.finishing(run):
            yield run

    def converge(self, run: Run, request: Request) -> list[str]:
        from werkmeister.lifecycle import runner

        with self.working(run, str(request.feature)) as changing:
            return runner.converge(changing, request).summary

    def play(self, playbook: str, home: Home, variables: Mapping[str, Any], title: str) -> Outcome:
        from werkmeister.cli import playbooks

        with self.progress(title) as show:
            listeners: dict[str, Callable[[str], None]] = {"progress": show, "warning": self.warn, "output": self.note}

            def listener(kind: str, text: str) -> None:
                if kind != "output" or self.verbose:
                    listeners[kind](text)

            return playbooks.run(playbook, home, variables, listener=listener)


def current_folder() -> Path:
    """It may have been deleted, as a removed workspace is."""
    try:
        return Path.cwd()
    except FileNotFoundError:
        os.chdir("/")
        return Path("/")


terminal = Terminal()
