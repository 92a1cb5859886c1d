"""Where a request's work runs: at once, in a queue on the event loop, or in one of two thread pools.

Work is measured in bytes of plain counting: the body's size times the request's effort.
"""

import asyncio
import os
import sys
from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

from tokenyard.api.admission import Admission
from tokenyard.api.request_state import RequestState

Result = TypeVar("Result")

SMALL = 16 << 10
"""Work that takes less time than handing it to a thread. It runs at once on the event loop, and is never refused."""

# Medium work queues for the event loop, where it shares no word cache with another thread.
# It gets only part of each turn of the loop, so small requests and probes do not wait for a long queue.
_MEDIUM = 256 << 10
_TURN_SECONDS = 0.001
_LARGE = 4 << 20
_QUEUE_SHARE = 16  # However heavy a request's work, this many such requests fit in the budget.
_POOL_NICENESS = 10

size_class = partial(bisect_left, (SMALL, _MEDIUM, _LARGE))
"""0 for small work, 1 for medium, 2 for large and 3 for huge."""


class Scheduler:
    """Belongs to the event loop's thread."""

    def __init__(self, admission: Admission, threads: int) -> None:
        self._admission = admission
        self._medium_jobs: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()
        # Separate pools, so that work of a few milliseconds never waits behind work of several seconds.
        self._large_pool = ThreadPoolExecutor(1, "large", _lower_priority)
        self._huge_pool = ThreadPoolExecutor(threads, "huge", _lower_priority)

    async def run(self, state: RequestState, work: int, job: Callable[[], Result]) -> Result:
        """Admits and runs a job that is not small. If it gives an answer, the request holds those bytes too."""
        admission = self._admission

        def start() -> Result:
            admission.check_backlog(state)
            return job()

        # Even a light job counts as medium: thousands of waiting connections would slow the whole loop.
        admission.admit(state, min(max(work, _MEDIUM), admission.budget // _QUEUE_SHARE))
        if work <= _MEDIUM:
            outcome = await self._queue_on_loop(start)
        else:
            pool = self._large_pool if work <= _LARGE else self._huge_pool
            outcome = await asyncio.get_running_loop().run_in_executor(pool, start)
        if isinstance(outcome, bytes):
            admission.hold(state, len(outcome))
        return outcome

    def _queue_on_loop(self, job: Callable[[], Result]) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        if not self._medium_jobs:
            loop.call_soon(self._run_medium_jobs)
        answer: asyncio.Future[Result] = loop.create_future()
        self._medium_jobs.append((job, answer))
        return answer

    def _run_medium_jobs(self) -> None:
        deadline = perf_counter() + _TURN_SECONDS
        while self._medium_jobs and perf_counter() < deadline:
            job, answer = self._medium_jobs.popleft()
            if answer.cancelled():
                continue
            try:
                answer.set_result(job())
            except Exception as error:
                answer.set_exception(error)
        if self._medium_jobs:
            asyncio.get_running_loop().call_soon(self._run_medium_jobs)


def _lower_priority() -> None:
    """Lets the event loop keep up even where it shares one core with this thread."""
    if sys.platform == "linux":  # Elsewhere a priority belongs to the whole process.
        with suppress(OSError):
            os.nice(_POOL_NICENESS)
