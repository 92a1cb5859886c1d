"""Shares a batch of texts among threads."""

import os
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import accumulate, chain
from threading import Thread
from typing import TypeVar

from tokenyard.errors import InvalidRequestError

Result = TypeVar("Result")
Texts = tuple[str, ...]

# A slice is large enough to repay handing it to a thread, and small enough that Ctrl-C never waits long.
_MIN_SLICE_CHARS = 1 << 17
_MAX_SLICE_CHARS = 1 << 21
_SLICES_PER_THREAD = 16  # Enough that the threads finish together.


def as_batch(texts: Iterable[str]) -> Texts:
    """A tuple, which no other thread can change while the kernel reads it."""
    if isinstance(texts, str):
        raise TypeError("A batch is a list of texts, and this is one str. Put it in a list.")
    return tuple(texts)


def map_slices(work: Callable[[Texts], list[Result]], texts: Texts, threads: int | None) -> list[Result]:
    """Joins what `work` gives for each slice of the texts. If several slices fail, the first one's error is raised."""
    if threads is None:
        threads = usable_cores()
    elif threads < 1:
        raise InvalidRequestError(f"threads is {threads}. Give 1 or more, or None to use every core.")
    slices = _slices(texts, threads)
    if threads == 1 or len(slices) < 2:
        return list(chain.from_iterable(map(work, slices)))
    return list(chain.from_iterable(_map_in_threads(work, slices, min(threads, len(slices)))))


def _map_in_threads(work: Callable[[Texts], Result], slices: list[Texts], threads: int) -> list[Result]:
    """The calling thread is one of the threads, and none of the others outlives the call."""
    waiting = deque(enumerate(slices))
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def take_slices() -> None:
        while not errors:
            try:
                index, texts = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = work(texts)
            except Exception as error:
                errors[index] = error

    helpers = []
    try:
        with suppress(RuntimeError):  # The system allows no more threads, so those that we have do the work.
            for _ in range(threads - 1):
                helper = Thread(target=take_slices, name="tokenyard-batch")
                helper.start()
                helpers.append(helper)
        take_slices()
    finally:
        waiting.clear()
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(slices))]


def _slices(texts: Texts, threads: int) -> list[Texts]:
    starts = list(accumulate(map(len, texts), initial=0))
    chars = min(max(starts[-1] // (threads * _SLICES_PER_THREAD), _MIN_SLICE_CHARS), _MAX_SLICE_CHARS)
    slices, first = [], 0
    while first < len(texts):
        end = bisect_left(starts, starts[first] + chars, first)
        slices.append(texts[first:end])
        first = end
    return slices


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
