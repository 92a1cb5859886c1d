"""Where a request's work runs, and how much of it a worker takes on.

Work is measured in bytes of plain counting: the body's size times the request's effort.
"""

import asyncio
from bisect import bisect_left
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import perf_counter
from typing import Any, TypeVar

from tokenyard.api.exchange import Exchange
from tokenyard.api.problems import OverloadedError
from tokenyard.api.process import give_way
from tokenyard.settings import Settings

Result = TypeVar("Result")

SMALL = 16 << 10
"""Work that takes less than a hop to a thread. It runs at once on the event loop, and is never refused."""

# Medium work queues for the event loop, where it needs no hop and shares no word cache with another thread.
# It gets only part of each turn of the loop, so small requests and probes pass a long queue.
_MEDIUM = 256 << 10
_TURN_SECONDS = 0.001
_LARGE = 4 << 20
_QUEUE_SHARE = 16  # However heavy a request's work, this many such fit in the budget.
_BACKLOG = 2  # Once unread answers fill the budget this many times over, even admitted requests are refused.

lane_for = partial(bisect_left, (SMALL, _MEDIUM, _LARGE))
"""Numbers the places where work runs, from 0 (at once) to 3 (the slow lane)."""


class Capacity:
    """Belongs to the event loop's thread."""

    def __init__(self, settings: Settings) -> None:
        self.inflight_bytes = 0
        self._budget = settings.max_inflight_bytes
        self._medium_jobs: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()
        # Two lanes, so that a chapter never waits behind a library.
        self._quick_lane = ThreadPoolExecutor(1, "quick", give_way)
        self._slow_lane = ThreadPoolExecutor(settings.threads, "slow", give_way)

    def admit(self, exchange: Exchange, size: int) -> None:
        """Raises what the request holds to `size` bytes, or refuses it. A request that is alone always fits."""
        others = self.inflight_bytes - exchange.held_bytes
        if others and size > exchange.held_bytes and others + size > self._budget:
            raise self._overloaded()
        self._hold(exchange, size)

    def release(self, exchange: Exchange) -> None:
        self.inflight_bytes -= exchange.held_bytes
        exchange.held_bytes = 0

    async def run(self, exchange: Exchange, work: int, job: Callable[[], Result]) -> Result:
        """Runs a job that is not small. If it gives an answer, the request holds those bytes too."""

        def start() -> Result:
            # Answers can be far larger than their requests, and pile up if their clients are slow to read.
            if self.inflight_bytes - exchange.held_bytes > _BACKLOG * self._budget:
                raise self._overloaded()
            return job()

        # Even a light one counts as medium: thousands of waiting connections would slow the whole loop.
        self.admit(exchange, min(max(work, _MEDIUM), self._budget // _QUEUE_SHARE))
        if work <= _MEDIUM:
            outcome = await self._queue_on_loop(start)
        else:
            lane = self._quick_lane if work <= _LARGE else self._slow_lane
            outcome = await asyncio.get_running_loop().run_in_executor(lane, start)
        if isinstance(outcome, bytes):
            self._hold(exchange, len(outcome))
        return outcome

    def _overloaded(self) -> OverloadedError:
        return OverloadedError(
            f"The server is busy: its large requests fill the limit of {self._budget} bytes "
            "(max_inflight_bytes). Try again in a second."
        )

    def _hold(self, exchange: Exchange, size: int) -> None:
        if size > exchange.held_bytes:
            self.inflight_bytes += size - exchange.held_bytes
            exchange.held_bytes = size

    def _queue_on_loop(self, job: Callable[[], Result]) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        if not self._medium_jobs:
            loop.call_soon(self._take_turn)
        answer: asyncio.Future[Result] = loop.create_future()
        self._medium_jobs.append((job, answer))
        return answer

    def _take_turn(self) -> None:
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
            asyncio.get_running_loop().call_soon(self._take_turn)
