"""Divides a whole text into chunks that fit, ending each at the best boundary within its reach."""

from collections.abc import Iterator
from typing import Literal

from tokenyard.chunking.boundaries import PREFERENCES, WORDS, skip_space
from tokenyard.chunking.budget import Measure, Slicer, Span, whole_if_it_fits
from tokenyard.chunking.markdown import MarkdownCutter
from tokenyard.chunking.outline import Outline
from tokenyard.errors import InvalidRequestError

Preference = Literal["markdown", "paragraph", "sentence", "line", "word", "token"]


def chunk_spans(
    measure: Measure,
    text: str,
    *,
    max_tokens: int,
    budget: int,
    overlap: int,
    boundary: Preference,
    outline: Outline | None = None,
) -> Iterator[Span]:
    """`budget` is what `max_tokens` leaves for the text itself. An `outline` saves parsing again."""
    if text and (whole := whole_if_it_fits(measure, text, budget)):
        yield whole
        return

    slicer = Slicer(measure, text, (0, len(text)))
    cutter = (
        MarkdownCutter(slicer, text, budget, outline or Outline(text))
        if boundary == "markdown"
        else _PlainCutter(slicer, text, budget, boundary)
    )
    start = covered = 0  # With an overlap, a chunk starts before the end of what is covered.
    content = -1
    while covered < len(text):
        # Only a boundary past the first new character that is not a space will do, or the chunk would be blank.
        if content < covered:
            content = skip_space(text, covered)
        end = cutter.end(start, covered, content)
        if end is None and start < covered:
            start = covered  # The overlap left no room.
            continue
        if end is None:
            end = slicer.cut_finely(start, 1, budget)
        if end == start:
            raise InvalidRequestError(
                f"`max_tokens` is {max_tokens}, and the character at index {start} alone takes "
                f"{slicer.count(start, start + 1) + max_tokens - budget}. Raise `max_tokens`."
            )
        yield Span(start, end, slicer.count(start, end))
        start, covered = cutter.overlap_start(start, end, overlap) if overlap else end, end


class _PlainCutter:
    def __init__(self, slicer: Slicer, text: str, budget: int, preference: Preference) -> None:
        self._slicer, self._length, self._budget = slicer, len(text), budget
        self._ends = PREFERENCES[preference]
        self._starts = self._ends if preference in ("line", "token") else (WORDS,)

    def end(self, start: int, covered: int, content: int) -> int | None:
        boundaries = [(each, content) for each in self._ends]
        return self._slicer.cut(start, 1, self._budget, [*boundaries, (None, covered)], limit=self._length)

    def overlap_start(self, start: int, end: int, overlap: int) -> int:
        """Where the chunk after this one starts: always later than it, and at a word or a line if there is one."""
        place = self._slicer.cut(end, -1, overlap, [(each, end) for each in (*self._starts, None)], limit=start + 1)
        return end if place is None else place
