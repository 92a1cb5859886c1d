"""Where to cut a text, so that a slice of it fits a budget of tokens.

A slice tokenizes differently on its own than inside its text, so the text's tokens only say roughly where to cut.
Every cut is then checked by counting the slice. Each slice costs a few counts of its own length, and the text is
tokenized once, so the time is linear.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tokenyard.chunking.boundaries import Boundary
from tokenyard.chunking.graphemes import Graphemes

# A text is encoded a block at a time, since tracking offsets takes several times the memory of the text. Each block
# waits until a cut needs it, so that its words are still in the processor's cache when its slices are counted.
_BLOCK_CHARS = 1 << 15
# How many tokens past the budget to look, for a slice that is shorter on its own.
SLACK = 2
_FAR_OVER = 1000  # More tokens than the rest of a text could take away, as by making its last word an unknown one.
_PATIENT_TRIES = 4  # After this many slices that are too long, each step back is twice the last.


class Span(NamedTuple):
    start: int
    end: int
    tokens: int
    """The slice's count on its own, without wrapping tokens."""


@dataclass(frozen=True)
class Measure:
    """How a text's tokens are found, always without wrapping tokens."""

    count: Callable[[str], int]
    token_ends: Callable[[str, int], Sequence[int]]
    """Where the tokens of a text end, in ascending order, given where the text starts."""


def whole_if_it_fits(measure: Measure, text: str, budget: int) -> Span | None:
    """A long text is not counted to its end if its start alone is far over the budget."""
    start = max(_BLOCK_CHARS, 16 * budget)
    if len(text) > 2 * start and measure.count(text[:start]) > 2 * budget + _FAR_OVER:
        return None
    tokens = measure.count(text)
    return Span(0, len(text), tokens) if tokens <= budget else None


class Slicer:
    """Finds the longest slice from an anchor: forwards if `way` is 1, backwards if it is -1."""

    def __init__(self, measure: Measure, text: str, span: tuple[int, int]) -> None:
        """Slices stay within `span`."""
        self._measure, self._text = measure, text
        self._low, self._high = span
        self._graphemes = Graphemes(text)
        self._last_counted, self._last_count = (-1, -1), 0
        self._token_ends, self._read_to = array("q"), self._low

    def count(self, one_end: int, other_end: int) -> int:
        """A slice's tokens on its own. The last answer is kept, since a slice that fits is asked about again."""
        start, end = (one_end, other_end) if one_end < other_end else (other_end, one_end)
        if (start, end) != self._last_counted:
            self._last_counted, self._last_count = (start, end), self._measure.count(self._text[start:end])
        return self._last_count

    def cut(
        self, anchor: int, way: int, budget: int, boundaries: Sequence[tuple[Boundary | None, int]], limit: int
    ) -> int | None:
        """The far end of a slice of whole graphemes that fits, at the first of `boundaries` that gives one.

        Each boundary comes with a position that the slice must reach beyond. None stands for any token's end.
        No slice reaches beyond `limit`.
        """
        reach = self._tokens_away(anchor, way, budget + SLACK)
        reach = min(reach, limit) if way > 0 else max(reach, limit)
        if anchor < reach == len(self._text) and self.count(anchor, reach) <= budget:
            return reach  # All the rest fits, so it needs no boundary.
        for boundary, near in boundaries:
            failures = 0
            while (reach - near) * way > 0:
                place = boundary.farthest(self._text, near, reach) if boundary else reach
                if place != near:
                    place = self._back_to_grapheme(place, way, anchor)
                if (place - near) * way <= 0:
                    break
                excess = self.count(anchor, place) - budget
                if excess <= 0:
                    return place
                failures += 1
                reach = self._tokens_away(place, -way, excess << max(0, failures - _PATIENT_TRIES))
        return None

    def cut_finely(self, anchor: int, way: int, budget: int) -> int:
        """For where no token's end will do: whole graphemes if any fit, else characters. `anchor` if none fits."""

        def fits(length: int) -> bool:
            return self.count(anchor, anchor + way * length) <= budget

        reach = self._tokens_away(anchor, way, 2 * budget + 4 * SLACK)
        low, high = sorted((anchor, reach))
        if low == high:
            return anchor
        start, end = self._graphemes.around(anchor if way > 0 else anchor - 1, low, high)
        if not fits(end - start):
            return anchor + way * _longest(fits, 0, end - start)
        farthest = anchor + way * _longest(fits, end - start, high - low + 1)
        place = self._back_to_grapheme(farthest, way, anchor)
        return place if place != anchor and fits(abs(place - anchor)) else anchor + way * (end - start)

    def _back_to_grapheme(self, place: int, way: int, anchor: int) -> int:
        """The place, or if it is inside a grapheme, that grapheme's edge on the side of the anchor."""
        if self._graphemes.plainly_breaks_at(place):
            return place
        if way > 0:
            return self._graphemes.around(place, anchor, place + 1)[0]
        # Looking back is bounded by the slice's length, or a long run of marks would be read once for each slice.
        start, end = self._graphemes.around(place, max(0, place - 8 * (anchor - place) - 64), anchor)
        return place if start == place else end

    def _tokens_away(self, position: int, way: int, tokens: int) -> int:
        """The token's end that is this many tokens from a position, and never the position itself."""
        ends = self._token_ends
        while self._read_to <= position and self._read_to < self._high:
            self._read_block()
        through = bisect_right(ends, position)
        if way > 0:
            index = through + tokens - 1
            while len(ends) <= index and self._read_to < self._high:
                self._read_block()
        else:
            # A character that takes several tokens ends them all at one position, and a step must pass them all.
            before = bisect_left(ends, position, 0, through)
            index = min(before - 1, max(before, through - 1) - tokens)
        if index < 0:
            return self._low
        return ends[index] if index < len(ends) else self._high

    def _read_block(self) -> None:
        start, end = self._read_to, min(self._high, self._read_to + _BLOCK_CHARS)
        if end < self._high and (space := self._text.rfind(" ", start + _BLOCK_CHARS // 2, end)) > 0:
            end = space
        self._token_ends.extend(self._measure.token_ends(self._text[start:end], start))
        self._read_to = end


def _longest(fits: Callable[[int], bool], good: int, bad: int) -> int:
    """Bisects between a `good` length, which fits, and a `bad` one. Returns one that fits where the next does not."""
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if fits(middle) else (good, middle)
    return good
