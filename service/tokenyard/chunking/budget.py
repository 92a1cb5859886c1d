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

# A text is encoded a block at a time, since tracking offsets takes several times the memory of the text.
_BLOCK_CHARS = 1 << 15
# How many tokens past the budget to look, for a slice that is shorter on its own.
SLACK = 2
_PATIENT_TRIES = 4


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


class Slicer:
    """Finds the longest slice from an anchor: forwards if `way` is 1, backwards if it is -1."""

    def __init__(self, measure: Measure, text: str, span: tuple[int, int]) -> None:
        """Slices stay within `span`."""
        self._measure, self._text = measure, text
        self._low, self._high = span
        self._graphemes = Graphemes(text)
        self._last_counted = Span(-1, -1, 0)
        self._token_ends = self._read_token_ends()

    def count(self, one_end: int, other_end: int) -> int:
        """The slice that has just been found to fit is asked about again, so the last answer is kept."""
        start, end = (one_end, other_end) if one_end < other_end else (other_end, one_end)
        if start != self._last_counted.start or end != self._last_counted.end:
            self._last_counted = Span(start, end, self._measure.count(self._text[start:end]))
        return self._last_counted.tokens

    def cut(
        self, anchor: int, way: int, budget: int, boundaries: Sequence[tuple[Boundary | None, int]], limit: int
    ) -> int | None:
        """The far end of a slice of whole graphemes that fits, at the first of `boundaries` that gives one.

        Each boundary comes with a position that the slice must reach beyond. None stands for any token's end.
        No slice reaches beyond `limit`.
        """
        reach = self._tokens_away(anchor, way, budget + SLACK)
        reach = min(reach, limit) if way > 0 else max(reach, limit)
        if reach == len(self._text) != anchor and self.count(anchor, reach) <= budget:
            return reach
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
                # Steps grow if the text's tokens prove a poor guide, which keeps the tries few.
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
        ends = self._token_ends
        # Several tokens end at one position where a character takes more than one.
        before, through = bisect_left(ends, position), bisect_right(ends, position)
        index = through + tokens - 1 if way > 0 else min(before - 1, max(before, through - 1) - tokens)
        if index < 0:
            return self._low
        return ends[index] if index < len(ends) else self._high

    def _read_token_ends(self) -> "array[int]":
        ends, start = array("q"), self._low
        while start < self._high:
            end = min(self._high, start + _BLOCK_CHARS)
            if end < self._high and (space := self._text.rfind(" ", start + _BLOCK_CHARS // 2, end)) > 0:
                end = space
            ends.extend(self._measure.token_ends(self._text[start:end], start))
            start = end
        return ends


def _longest(fits: Callable[[int], bool], good: int, bad: int) -> int:
    """A length that fits, next to one that does not, between a `good` one and a `bad` one."""
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if fits(middle) else (good, middle)
    return good
