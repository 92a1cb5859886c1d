"""The places where a chunk had best end."""

import re
from bisect import bisect_right
from collections.abc import Iterator

import regex

from tokenyard.chunking.stops import STOP, STOP_MARKS, WIDE_STOP, WIDE_STOP_MARKS

_LOOKAHEAD = 16  # The most characters after a place that a rule may read.
_HINT_REACH = 5  # A place is at most this far before or after its hint.
_LOOKBEHIND = 90  # The most characters before a place at which its hint may start.


class Rule:
    """Puts a place wherever an empty pattern matches.

    Trying such a pattern at every character is slow, so a rule whose places may be far apart has a `hint`: a plain
    pattern that matches near each of them. It is for `re`, which skips quickly to a pattern's first character.
    """

    def __init__(self, pattern: str, hint: str | None = None) -> None:
        self.pattern = pattern
        self._backwards = regex.compile(pattern, regex.REVERSE)
        self._hint = re.compile(hint) if hint else None

    def last(self, text: str, low: int, high: int) -> int:
        """The last place up to `high`, or `low` if there is none after that."""
        for start, end in self._stretches(text, low, high):
            # A search cannot see past its end, even to look ahead.
            for match in self._backwards.finditer(text, start, end + _LOOKAHEAD):
                if match.start() <= end:
                    return match.start()
        return low

    def _stretches(self, text: str, low: int, high: int) -> Iterator[tuple[int, int]]:
        """Where the places may be, last first."""
        if self._hint is None:
            yield low, high
            return
        for hint in reversed(list(self._hint.finditer(text, max(0, low - _LOOKBEHIND), high + _LOOKAHEAD))):
            start, end = max(low, hint.start() - _HINT_REACH), min(high, hint.end() + _HINT_REACH)
            if start <= end:
                yield start, end


class Boundary:
    """A kind of place to cut: wherever one of its rules puts one."""

    def __init__(self, *rules: Rule) -> None:
        self.rules = rules
        self._forwards = regex.compile("|".join(rule.pattern for rule in rules))

    def farthest(self, text: str, near: int, far: int) -> int:
        """The place closest to `far`, from `far` up to `near`, or else `near`."""
        if far <= near:
            match = self._forwards.search(text, far, near + _LOOKAHEAD)
            return min(match.start(), near) if match else near
        for rule in self.rules:
            near = rule.last(text, near, far)
        return near


class Places(Boundary):
    """The places in an ascending list, for slices that run forwards."""

    def __init__(self, places: list[int]) -> None:
        self._places = places

    def farthest(self, text: str, near: int, far: int) -> int:
        index = bisect_right(self._places, far)
        return max(near, self._places[index - 1]) if index else near


_CLOSER = r"""["'’”»)\]」』）*_]"""
_CLOSERS = _CLOSER + "{0,3}"

# Line breaks stay with the text before them if they fit. A space goes with the word after it, as in most vocabularies.
_BLANK_LINE = Rule(r"(?<=\n[^\S\n]{0,80}\n|\u2029)|(?<=\S)(?=[ \t]?\r?\n[ \t]{0,2}\r?\n)", hint=r"\n\s*\n|\u2029")
_AFTER_STOP = Rule(rf"(?=\s)(?<={STOP}{_CLOSERS})|(?<={STOP}{_CLOSERS}\r?\n)", hint=rf"{STOP_MARKS}{_CLOSERS}\s")
_AFTER_WIDE_STOP = Rule(
    rf"(?<={WIDE_STOP}{_CLOSERS})(?!{WIDE_STOP_MARKS}|{_CLOSER})|(?<={WIDE_STOP}{_CLOSERS}\r?\n)", hint=WIDE_STOP_MARKS
)
_AFTER_LINE = Rule(r"(?<=\n)|(?<=\r)(?!\n)", hint=r"[\r\n]")
_AFTER_WORD = Rule(r"(?=\s)(?<=\S)|(?<=[\n、，。！？；\u200b])")

PARAGRAPHS = Boundary(_BLANK_LINE)
_SENTENCES = Boundary(_AFTER_STOP, _AFTER_WIDE_STOP, _BLANK_LINE)
LINES = Boundary(_AFTER_LINE)
WORDS = Boundary(_AFTER_WORD)
PREFERENCES = {
    "paragraph": (PARAGRAPHS, _SENTENCES, LINES, WORDS),
    "sentence": (_SENTENCES, LINES, WORDS),
    "line": (LINES, WORDS),
    "word": (WORDS,),
    "token": (),
}
