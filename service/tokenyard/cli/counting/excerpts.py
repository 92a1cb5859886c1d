"""Divides a long text into excerpts that can be counted apart.

A cut changes the tokens beside it, and each excerpt gets wrapping tokens of its own. So neighbours overlap, and the
overlap's count is taken away:

    count(a + overlap + b) = count(a + overlap) + count(overlap + b) - count(overlap)

What a false end does to the first excerpt it also does to the overlap alone, and likewise a false start to the second,
so both cancel. That holds if neither reaches across the overlap, so an overlap has many words.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_EXCERPT_CHARS = 1 << 19
_OVERLAP_CHARS = 2048
_WORDS_IN_OVERLAP = 8
_WORD_START = re.compile(r"[ \n][^\W\d]")


@dataclass
class Excerpt:
    name: str
    """Of the file."""
    text: str
    overlap: str = ""
    """The end of `text`, with which the next excerpt starts."""
    is_whole: bool = False

    @property
    def size(self) -> int:
        return len(self.text)


def in_excerpts(name: str, blocks: Iterable[str]) -> Iterator[Excerpt]:
    """At least one excerpt. An excerpt grows until a block ends in words."""
    held: list[str] = []
    size, is_whole = 0, True
    for block in blocks:
        if size >= _EXCERPT_CHARS and _has_words(overlap := held[-1][-_OVERLAP_CHARS:]):
            yield Excerpt(name, "".join(held), overlap)
            held, size, is_whole = [overlap], 0, False
        held.append(block)
        size += len(block)
    yield Excerpt(name, "".join(held), is_whole=is_whole)


def _has_words(overlap: str) -> bool:
    """Away from its ends, where a long token may have been cut."""
    margin = _OVERLAP_CHARS // 4
    return len(_WORD_START.findall(overlap, margin, len(overlap) - margin)) >= _WORDS_IN_OVERLAP
