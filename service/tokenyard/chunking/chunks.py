"""Divides a whole text into chunks that fit, ending each at the best boundary within its reach."""

from collections.abc import Iterator
from typing import Literal

import regex

from tokenyard.chunking.boundaries import PREFERENCES, WORDS
from tokenyard.chunking.budget import Measure, Slicer, Span
from tokenyard.errors import InvalidRequestError

Preference = Literal["paragraph", "sentence", "word", "token"]

_NOT_SPACE = regex.compile(r"\S")


def chunk_spans(
    measure: Measure,
    text: str,
    *,
    budget: int,
    wrapping: int,
    overlap: int,
    boundary: Preference,
) -> Iterator[Span]:
    """`budget` is what remains of `max_tokens` after the `wrapping` tokens."""
    slicer = Slicer(measure, text, (0, len(text)))
    start = covered = 0
    content = -1
    while covered < len(text):
        # Only a boundary past the first new character that is not a space will do, or the chunk would be blank.
        if content < covered:
            match = _NOT_SPACE.search(text, covered)
            content = match.start() if match else len(text)
        boundaries = [*((each, content) for each in PREFERENCES[boundary]), (None, covered)]
        end = slicer.cut(start, 1, budget, boundaries, limit=len(text))
        if end is None and start < covered:
            start = covered  # The overlap left no room.
            continue
        if end is None:
            end = slicer.cut_finely(start, 1, budget)
        if end == start:
            raise InvalidRequestError(
                f"`max_tokens` is {budget + wrapping}, and the character at index {start} alone takes "
                f"{slicer.count(start, start + 1) + wrapping}. Raise `max_tokens`."
            )
        yield Span(start, end, slicer.count(start, end))
        start, covered = _overlap_start(slicer, start, end, overlap, boundary), end


def _overlap_start(slicer: Slicer, start: int, end: int, overlap: int, boundary: Preference) -> int:
    """Where the chunk after this one starts: always later than it, and at a word if there is one."""
    if not overlap:
        return end
    boundaries = [(None, end)] if boundary == "token" else [(WORDS, end), (None, end)]
    place = slicer.cut(end, -1, overlap, boundaries, limit=start + 1)
    return end if place is None else place
