"""Finds the longest start or end of a text that fits."""

from typing import Literal

from tokenyard.chunking.budget import SLACK, Slicer, Span
from tokenyard.tokenizer import SpecialTokens, Tokenizer

Keep = Literal["start", "end"]


def kept_span(tokenizer: Tokenizer, text: str, special_tokens: SpecialTokens, *, budget: int, keep: Keep) -> Span:
    tokens = tokenizer.count(text, add_special_tokens=False, special_tokens=special_tokens)
    if tokens <= budget:
        return Span(0, len(text), tokens)

    anchor, way = (0, 1) if keep == "start" else (len(text), -1)
    slicer = Slicer(tokenizer, text, special_tokens, _span_past_budget(tokenizer, text, way, budget, special_tokens))
    place = slicer.cut(anchor, way, budget, [(None, anchor)], limit=len(text) - anchor)
    if place is None:
        place = slicer.cut_finely(anchor, way, budget)
    return Span(min(anchor, place), max(anchor, place), slicer.count(anchor, place))


def _span_past_budget(
    tokenizer: Tokenizer, text: str, way: int, budget: int, special_tokens: SpecialTokens
) -> tuple[int, int]:
    """A part at the kept end that surely holds the cut. Counting is much faster than finding the rest's offsets."""
    enough = 2 * budget + 8 * SLACK
    length = 4 * enough
    while length < len(text):
        start, end = (0, length) if way > 0 else (len(text) - length, len(text))
        if tokenizer.count(text[start:end], special_tokens=special_tokens) > enough:
            return start, end
        length *= 2
    return 0, len(text)
