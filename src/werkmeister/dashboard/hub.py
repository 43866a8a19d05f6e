"""What all open pages share: one watch on the machine, and the actions that have been asked for."""

from __future__ import annotations

import asyncio
import inspect
import json
import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from werkmeister.base.environment import Environment
from werkmeister.base.errors import InputError, RefusedError, WerkmeisterError, attempting
from werkmeister.base.events import Kind, ongoing
from werkmeister.base.home import Home
from werkmeister.base.runs import Run
from werkmeister.dashboard import access, actions, readings
from werkmeister.dashboard.masking import Mask
from werkmeister.lifecycle import worker
from werkmeister.lifecycle.operations import Operation

_SHOWN_JOBS = 30
_SHOWN_STEPS = 100
_OUTPUT_PAUSE = 0.2
"""An install can print thousands of lines. A page gets the latest, at most once in this many seconds."""
_BACKLOG = 2000
_UNSEEN_PAUSE = 30
_REST = 5
"""After a look at the machine, it is left alone for this many times as long as the look took."""


def explained(error: Exception) -> str:
    if isinstance(error, WerkmeisterError):
        return str(error)
    logging.getLogger(__name__).error("The dashboard met an unexpected error.", exc_info=error)
    return f"Unexpected {type(error).__name__}: {error}. The dashboard's terminal has the details."


@dataclass(eq=False)
class Page:
    outbox: asyncio.Queue[str] = field(default_factory=asyncio.Queue)
    is_visible: bool = True

    @property
    def is_stuck(self) -> bool:
        return self.outbox.qsize() >= _BACKLOG


@dataclass
class Job:
    id: str
    action: str
    subject: str | None
    """Its feature, if it has one."""
    began: float = field(default_factory=time.time)
    ended: float | None = None
    steps: list[str] = field(default_factory=list)
    output: str | None = None
    """The latest line of the install or the build that it waits for."""
    warnings: list[str] = field(default_factory=list)
    summary: Sequence[str] = ()
    error: str | None = None


class Hub:
    def __init__(self, home: Home, env: Environment) -> None:
        self.home, self.env, self.mask = home, env, Mask(home)
        self.instance = access.new_token()
        """Tells a page that the server which knew its actions' ids is gone."""
        self.pages: set[Page] = set()
        self.parts: dict[str, dict[str, Any]] = {}
        self.jobs: dict[str, Job] = {}
        self.outcomes: dict[str, asyncio.Task[Job]] = {}
        self.threads = ThreadPoolExecutor(64)
        self.stop = threading.Event()
        """Interrupts the actions that are running."""
        self._output_due: set[str] = set()
        self._due = {part: asyncio.Event() for part in readings.PARTS}
        self._turns = {part: asyncio.Lock() for part in readings.PARTS}

    def reading(self) -> Run:
        return Run(self.home, self.env, check=True)

    async def in_thread(self, work: Callable[[], Any]) -> Any:
        with attempting("ask the machine"):
            return await asyncio.get_running_loop().run_in_executor(self.threads, work)

    async def call(self, function: Callable[..., Any], params: Mapping[str, Any]) -> Any:
        try:
            bound = inspect.signature(function).bind(self.reading(), **params)
        except TypeError as error:
            raise InputError(f"The request is not valid: {error}. Load the page again.") from error
        return await self.in_thread(lambda: function(*bound.args, **bound.kwargs))

    def tell(self, message: dict[str, Any], page: Page | None = None) -> None:
        """The one way to a page, or to all of them."""
        text = json.dumps(self.mask(message), default=str)
        for each in [page] if page else self.pages:
            if not each.is_stuck:
                each.outbox.put_nowait(text)

    def join(self, page: Page) -> None:
        jobs = [asdict(job) for job in self.jobs.values()]
        self.tell({"type": "hello", "instance": self.instance, "jobs": jobs}, page)
        for message in self.parts.values():
            self.tell(message, page)
        self.pages.add(page)
        self.look_again(*(part for part in readings.PARTS if part not in self.parts))

    def leave(self, page: Page) -> None:
        self.pages.discard(page)
        if not self.pages:
            self.parts.clear()

    def look_again(self, *parts: str) -> None:
        for part in parts:
            self._due[part].set()

    async def _look(self, part: str) -> None:
        # In turns, or an older look could end after a newer one and be shown over it.
        async with self._turns[part]:
            if not self.pages:
                return
            message = {"type": "part", "part": part, "data": None, "error": None}
            try:
                message["data"] = await self.call(readings.PARTS[part][0], {})
            except Exception as error:
                message["error"] = explained(error)
            if self.pages and message != self.parts.get(part):
                self.parts[part] = message
                self.tell(message)

    async def watch(self, part: str) -> None:
        while True:
            self._due[part].clear()
            began = time.monotonic()
            await self._look(part)
            shortest = readings.PARTS[part][1]
            pause = max(shortest, min((time.monotonic() - began) * _REST, _UNSEEN_PAUSE))
            pause = pause if any(page.is_visible for page in self.pages) else max(pause, _UNSEEN_PAUSE)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._due[part].wait(), pause if self.pages else None)

    @property
    def running(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.ended is None]

    def start(self, identity: str, action: str, params: Mapping[str, Any]) -> asyncio.Task[Job]:
        """An id that has been seen gets the outcome of its first run."""
        if identity not in self.outcomes:
            job = Job(identity, action, str(params["feature"]).strip() if "feature" in params else None)
            if any(each.subject == job.subject and (job.subject or each.action == action) for each in self.running):
                raise RefusedError(f"{job.subject or 'The machine'} is busy with another action. Wait for it to end.")
            for old in [each for each in self.jobs.values() if each.ended][:-_SHOWN_JOBS]:
                del self.jobs[old.id]
                old.steps.clear()
            self.jobs[identity] = job
            self.outcomes[identity] = asyncio.create_task(self._run(job, params))
        return self.outcomes[identity]

    def _report(self, job: Job) -> None:
        self.tell({"type": "job", "job": asdict(job)})

    def _report_output(self, job: Job) -> None:
        self._output_due.discard(job.id)
        if job.output is not None:
            self._report(job)

    def _note(self, job: Job, kind: Kind, text: str) -> None:
        if kind is Kind.STEP:
            job.steps, job.output = [*job.steps, ongoing(text)][-_SHOWN_STEPS:], None
            self._report(job)
        elif kind is Kind.WARNING:
            job.warnings.append(text)
            self._report(job)
        elif kind is Kind.OUTPUT:
            job.output = text
            if job.id not in self._output_due:
                self._output_due.add(job.id)
                asyncio.get_running_loop().call_later(_OUTPUT_PAUSE, self._report_output, job)

    async def _perform(self, job: Job, operation: Operation) -> None:
        loop = asyncio.get_running_loop()

        def listener(kind: Kind, text: str) -> None:
            loop.call_soon_threadsafe(self._note, job, kind, text)

        run = replace(self.reading(), listener=listener)
        try:
            job.summary = (await self.in_thread(lambda: worker.perform(run, operation, self.stop))).summary
        finally:
            job.output = None
            # The page learns the new state first, so it never shows a finished action beside the old one.
            await self._look("status")
            self.look_again("snapshots", "doctor")

    async def _run(self, job: Job, params: Mapping[str, Any]) -> Job:
        self._report(job)
        try:
            await self._perform(job, await self.call(actions.ACTIONS[job.action], params))
        except Exception as error:
            job.error = explained(error)
        job.ended = time.time()
        self._report(job)
        return job
