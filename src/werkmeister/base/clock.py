"""Waiting, and doing several slow things at once."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_AT_ONCE = 32


def attempts(timeout: float, *, longest_pause: float = 0.25) -> Iterator[float]:
    """Yield the seconds passed, at once and then with growing pauses, until `timeout` is over."""
    start, pause = time.monotonic(), 0.02
    while True:
        passed = time.monotonic() - start
        yield passed
        if passed >= timeout:
            return
        time.sleep(pause)
        pause = min(pause * 1.3, longest_pause)


def wait_until(condition: Callable[[], object], timeout: float) -> bool:
    return any(condition() for _passed in attempts(timeout))


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Like map. All of the work ends before the first error is raised."""
    todo = list(items)
    if len(todo) < 2:
        return [work(item) for item in todo]
    # Not concurrent.futures: with the logging that it imports, it costs `status` a tenth of its time.
    waiting = deque(enumerate(todo))
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def take_items() -> None:
        with suppress(IndexError):
            while True:
                place, item = waiting.popleft()
                try:
                    results[place] = work(item)
                except BaseException as error:
                    errors[place] = error

    threads = [threading.Thread(target=take_items) for _item in todo[:_MOST_AT_ONCE]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[min(errors)]
    return [results[place] for place in range(len(todo))]
