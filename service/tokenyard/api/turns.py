"""Keeps each turn of the event loop short, so that probes are answered however many requests are waiting."""

import asyncio
from collections import deque
from itertools import islice
from time import perf_counter

SHED = "The server is busy: it has more requests than it can answer in time. Try again in a second."

_USUAL_SECONDS = 0.005
# While there is a line, a turn lasts this share of what the loop spent on all else since the last, within these bounds.
# Otherwise clients that retry at once would leave no time for answering.
_SHARE = 0.25
_SHORTEST_SECONDS, _LONGEST_SECONDS = 0.0025, 0.02
_SPARE_WAKINGS = 8  # Those who wake to find the turn used up keep their places, but have cost time.
_LONG_LINE = 16
# A shorter line that has waited this long comes from a pause of the whole process, and soon clears by itself.
_OVERLOADED_LINE = 128
_PATIENCE_SECONDS = 0.1
_REFUSALS_EACH_TURN = 64


class Turns:
    def __init__(self) -> None:
        self.number = 0
        self._turn_ends: float | None = None
        self._last_ended = 0.0
        self._refusals = self._departures = 0
        self._line: deque[tuple[float, asyncio.Event]] = deque()

    def is_free(self) -> bool:
        """Whether a request may go ahead without waiting."""
        return not self._line and self.has_time()

    def is_crowded(self) -> bool:
        return len(self._line) >= _LONG_LINE

    def is_overloaded(self) -> bool:
        return len(self._line) >= _OVERLOADED_LINE and perf_counter() - self._line[0][0] > _PATIENCE_SECONDS

    async def wait(self) -> bool:
        """After `is_free` has said no, waits for a turn with time to spare. False if the request should be shed.

        Newcomers are shed, so that the line stays short and those who have waited are answered. Even a refusal takes
        time, so only so many are made at once.
        """
        is_shed, call = self.is_overloaded(), asyncio.Event()
        if is_shed and self._refusals < _REFUSALS_EACH_TURN:
            self._refusals += 1
            return False
        self._line.append(place := (perf_counter(), call))
        try:
            while await call.wait() and not self.has_time():
                call.clear()
        finally:
            self._line.remove(place)
            self._departures += 1
            self.has_time()  # Even if this one was cancelled, some turn must end and wake the next.
        return not is_shed

    def has_time(self) -> bool:
        now = perf_counter()
        if self._turn_ends is None:
            share = min(max((now - self._last_ended) * _SHARE, _SHORTEST_SECONDS), _LONGEST_SECONDS)
            self._turn_ends = now + (share if self._line else _USUAL_SECONDS)
            asyncio.get_running_loop().call_soon(self._end_turn)
        return now < self._turn_ends

    def _end_turn(self) -> None:
        self.number += 1
        self._turn_ends, self._last_ended, self._refusals = None, perf_counter(), 0
        for _, call in islice(self._line, 2 * self._departures + _SPARE_WAKINGS):
            call.set()
        self._departures = 0
