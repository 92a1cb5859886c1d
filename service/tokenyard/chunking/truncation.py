"""Finds the longest start or end of a text that fits."""

from typing import Literal

from tokenyard.chunking.budget import SLACK, Measure, Slicer, Span, whole_if_it_fits

Keep = Literal["start", "end"]


def kept_span(measure: Measure, text: str, *, budget: int, keep: Keep) -> Span:
    if whole := whole_if_it_fits(measure, text, budget):
        return whole

    anchor, way = (0, 1) if keep == "start" else (len(text), -1)
    slicer = Slicer(measure, text, _span_past_budget(measure, text, way, budget))
    place = slicer.cut(anchor, way, budget, [(None, anchor)], limit=len(text) - anchor)
    if place is None:
        place = slicer.cut_finely(anchor, way, budget)
    return Span(min(anchor, place), max(anchor, place), slicer.count(anchor, place))


def _span_past_budget(measure: Measure, text: str, way: int, budget: int) -> tuple[int, int]:
    """A part at the kept end that surely holds the cut. Counting is much faster than finding the rest's offsets."""
    enough = 2 * budget + 8 * SLACK
    length = 4 * enough
    while length < len(text):
        start, end = (0, length) if way > 0 else (len(text) - length, len(text))
        if measure.count(text[start:end]) > enough:
            return start, end
        length *= 2
    return 0, len(text)
