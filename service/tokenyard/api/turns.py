"""Keeps each turn of the event loop short, so that probes are answered however many requests are waiting."""

import asyncio
from collections import deque
from itertools import islice
from time import perf_counter

_TURN_SECONDS = 0.005
_WOKEN_EACH_TURN = 64  # Those of them that find the turn used up keep their places.
# A request is shed if it has waited this long and so many are behind it. After a mere pause, few are.
_PATIENCE_SECONDS = 0.1
_LONG_LINE = 16


class Turns:
    def __init__(self) -> None:
        self.number = 0
        self._turn_ends: float | None = None
        self._line: deque[asyncio.Event] = deque()

    def is_free(self) -> bool:
        """Whether a request may go ahead without waiting."""
        return not self._line and self.has_time()

    async def wait(self) -> bool:
        """After `is_free` has said no, waits for a turn with time to spare. False if the request should be shed."""
        since, call = perf_counter(), asyncio.Event()
        self._line.append(call)
        try:
            while await call.wait() and not self.has_time():
                call.clear()
        finally:
            self._line.remove(call)
            self.has_time()  # Even if this one was cancelled, some turn must end and wake the next.
        return len(self._line) < _LONG_LINE or perf_counter() - since < _PATIENCE_SECONDS

    def has_time(self) -> bool:
        if self._turn_ends is None:
            self._turn_ends = perf_counter() + _TURN_SECONDS
            asyncio.get_running_loop().call_soon(self._end_turn)
            return True
        return perf_counter() < self._turn_ends

    def _end_turn(self) -> None:
        self.number += 1
        self._turn_ends = None
        for call in islice(self._line, _WOKEN_EACH_TURN):
            call.set()
