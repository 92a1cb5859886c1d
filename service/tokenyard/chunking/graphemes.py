"""Where the characters that a reader sees begin and end: an emoji family, a flag, a letter with its marks."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

import regex

# Flags are matched apart, since \X takes quadratic time on a run of them.
_GRAPHEME = regex.compile(r"\p{RI}{2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*|\X")
_FLAGS = regex.compile(r"\p{RI}+")
_PLAIN_BREAK = regex.compile(r"(?<=\n)|(?<=\p{GCB=Other})[\p{GCB=Other}\r\n]|\A|\Z")


class Graphemes:
    """Looks only near the position asked about, as a text has far more graphemes than cuts."""

    def __init__(self, text: str) -> None:
        self._text = text

    def around(self, position: int, low: int, high: int) -> tuple[int, int]:
        """The span of the grapheme that holds `text[position]`, which is followed no further than `low` and `high`."""
        reach = 8
        while True:
            left, right = max(low, position - reach), min(high, position + reach)
            left -= self._splits_flag(left)
            edges = list(accumulate(map(len, _GRAPHEME.findall(self._text[left:right])), initial=left))
            index = bisect_right(edges, position) - 1
            # A slice may begin inside a grapheme, which makes its first two edges doubtful, and may end inside one.
            if (index >= 2 or left <= low) and (edges[index + 1] < right or right == high):
                return max(low, edges[index]), edges[index + 1]
            reach *= 4

    def plainly_breaks_at(self, position: int) -> bool:
        """A quick test that settles most places. If it is false, a grapheme may still end here."""
        pair = self._text[max(0, position - 1) : position + 1]
        return (pair.isascii() and pair != "\r\n") or _PLAIN_BREAK.match(self._text, position) is not None

    def _splits_flag(self, position: int) -> bool:
        if not _FLAGS.match(self._text[position]):
            return False
        run_start = self._flag_runs[bisect_right(self._flag_runs, position) - 1]
        return (position - run_start) % 2 == 1

    @cached_property
    def _flag_runs(self) -> list[int]:
        return [run.start() for run in _FLAGS.finditer(self._text)]
