"""Where a request's work runs, and how much of it a worker takes on.

Work is measured in bytes of plain counting: the body's size times the request's effort.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

from tokenyard.api.exchange import Exchange
from tokenyard.api.problems import OverloadedError
from tokenyard.settings import Settings

SMALL = 16 << 10
"""Work that takes less than a hop to a thread. It runs at once on the event loop, and is never refused."""

_MEDIUM = 128 << 10  # Runs on the event loop too, while the loop has time to spare.
_LOOP_SECONDS = 0.01  # What medium requests may take of one turn of the loop.
_LARGE = 2 << 20
_QUEUE_SHARE = 16  # However heavy a request's work, this many such fit in the budget.


class Capacity:
    """Belongs to the event loop's thread."""

    def __init__(self, settings: Settings) -> None:
        self.inflight_bytes = 0
        self._budget = settings.max_inflight_bytes
        self._loop_seconds = 0.0
        # Two lanes, so that a page of text never waits behind a book.
        self._quick_lane = ThreadPoolExecutor(1, "quick")
        self._slow_lane = ThreadPoolExecutor(settings.threads, "slow")

    def admit(self, exchange: Exchange, size: int) -> None:
        """Raises what the request holds to `size` bytes, or refuses it. A request that is alone always fits."""
        others = self.inflight_bytes - exchange.held_bytes
        if others and size > exchange.held_bytes and others + size > self._budget:
            raise OverloadedError(
                f"The server is busy: its large requests fill the limit of {self._budget} bytes "
                "(max_inflight_bytes). Try again in a second."
            )
        self._hold(exchange, size)

    def release(self, exchange: Exchange) -> None:
        self.inflight_bytes -= exchange.held_bytes
        exchange.held_bytes = 0

    async def run(self, exchange: Exchange, work: int, job: Callable[[], bytes]) -> bytes:
        """Runs a job that is not small."""
        if work <= _MEDIUM and self._loop_seconds < _LOOP_SECONDS:
            return self._run_on_loop(job)
        self.admit(exchange, min(work, self._budget // _QUEUE_SHARE))
        lane = self._quick_lane if work < _LARGE else self._slow_lane
        answer = await asyncio.get_running_loop().run_in_executor(lane, job)
        self._hold(exchange, len(answer))
        return answer

    def _hold(self, exchange: Exchange, size: int) -> None:
        if size > exchange.held_bytes:
            self.inflight_bytes += size - exchange.held_bytes
            exchange.held_bytes = size

    def _run_on_loop(self, job: Callable[[], bytes]) -> bytes:
        if not self._loop_seconds:
            asyncio.get_running_loop().call_soon(self._begin_turn)
        started = perf_counter()
        try:
            return job()
        finally:
            self._loop_seconds += perf_counter() - started

    def _begin_turn(self) -> None:
        self._loop_seconds = 0.0
