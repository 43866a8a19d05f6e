"""The forwarder's side of `lookup`: one such process for each cluster, while it is of use."""

from __future__ import annotations

import asyncio
import itertools
import json
import os
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from werkmeister.base import files
from werkmeister.daemon.forwarder import errors
from werkmeister.daemon.forwarder.errors import ForwardError
from werkmeister.model.forwards import Forward
from werkmeister.model.status import ForwardState

# Requests time out sooner by themselves, so what takes this long is a credential plugin.
_PATIENCE = 60
_LINGER = 2
_LINGER_IN_TROUBLE = 25


@dataclass(frozen=True)
class Found:
    pod: str
    uid: str
    port: int
    watch: dict[str, Any] | None = field(compare=False, repr=False)


async def _start(forward: Forward, folder: Path) -> asyncio.subprocess.Process:
    # The client puts a kubeconfig's keys into temporary files.
    folder.mkdir(mode=0o700, parents=True)
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-EP", "-m", "werkmeister", "_forwarder", "lookup"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        env={**os.environ, **forward.cluster.env, "TMPDIR": str(folder)},
        start_new_session=True,
        limit=2**20,
    )


class _Lookup:
    def __init__(self, forward: Forward, folder: Path) -> None:
        self.questions: asyncio.Queue[bytes] = asyncio.Queue()
        self.waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self.until = 0.0
        self.is_over = False
        self.task = asyncio.create_task(self._run(forward, folder))

    def _end(self, reason: str) -> None:
        self.is_over = True
        for answer in self.waiting.values():
            if not answer.done():
                answer.set_result({"trouble": {"state": ForwardState.UNKNOWN, "reason": reason}})

    async def _run(self, forward: Forward, folder: Path) -> None:
        loop = asyncio.get_running_loop()
        try:
            process = await _start(forward, folder)
        except OSError as error:
            self._end(f"Could not start the search for a pod: {error.strerror}.")
            files.remove(folder)
            return
        tasks = [asyncio.create_task(self._send(process)), asyncio.create_task(self._receive(process))]
        try:
            while (self.waiting or loop.time() < self.until) and not any(task.done() for task in tasks):
                await asyncio.wait(tasks, timeout=_LINGER, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._end("The search for a pod was cut off.")
            for task in tasks:
                task.cancel()
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
            files.remove(folder)

    async def _send(self, process: asyncio.subprocess.Process) -> None:
        while process.stdin:
            process.stdin.write(await self.questions.get())

    async def _receive(self, process: asyncio.subprocess.Process) -> None:
        while process.stdout and (line := await process.stdout.readline()):
            answer = json.loads(line)
            if (waiting := self.waiting.get(answer["id"])) and not waiting.done():
                waiting.set_result(answer)


class Finder:
    def __init__(self, folder: Path) -> None:
        files.remove(folder)
        self._folder = folder
        self._lookups: dict[str, _Lookup] = {}
        self._numbers = itertools.count()

    async def find(
        self, forward: Forward, *, prefer: str | None = None, avoid: str | None = None, wait: bool = False
    ) -> Found:
        """With `wait`, watch for some seconds if no pod is ready."""
        loop, number, key = asyncio.get_running_loop(), next(self._numbers), repr(forward.cluster)
        if key not in self._lookups or self._lookups[key].is_over:
            self._lookups[key] = _Lookup(forward, self._folder / str(number))
        lookup = self._lookups[key]
        options = {"prefer": prefer, "avoid": avoid, "wait": wait}
        question = json.dumps({"id": number, "forward": forward.to_state(), "options": options})
        lookup.waiting[number] = loop.create_future()
        lookup.questions.put_nowait(f"{question}\n".encode())
        try:
            async with asyncio.timeout(_PATIENCE):
                answer = await lookup.waiting[number]
        except TimeoutError:
            lookup.task.cancel()
            detail = f"its credential plugin has not finished in {_PATIENCE} s, and may be waiting for you"
            raise errors.login_expired(forward.cluster.context, detail) from None
        finally:
            del lookup.waiting[number]
        lookup.until = max(lookup.until, loop.time() + (_LINGER if "found" in answer else _LINGER_IN_TROUBLE))
        if "trouble" in answer:
            raise ForwardError(ForwardState(answer["trouble"]["state"]), answer["trouble"]["reason"])
        return Found(**answer["found"])
