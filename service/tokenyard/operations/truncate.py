"""The start or the end of a text that fits a budget of tokens."""

from typing import Annotated, Literal

from msgspec import Meta

from tokenyard.errors import InvalidRequestError
from tokenyard.operations.context import Context
from tokenyard.operations.cutting import SLACK, Cutter
from tokenyard.operations.requests import (
    DETAIL_EFFORT,
    Resolved,
    Response,
    TextRequest,
    each_text,
    given_texts,
    utf8_size,
)
from tokenyard.store import Loaded
from tokenyard.tokenizer import SpecialTokens, Tokenizer


class BudgetRequest(TextRequest, kw_only=True):
    max_tokens: Annotated[
        int, Meta(ge=1, le=10**12, description="The most tokens in a piece, with its wrapping tokens if it gets any.")
    ]

    def effort(self, context: Context) -> int:
        return super().effort(context) + DETAIL_EFFORT

    def wrapping(self, loaded: Loaded) -> int:
        """How much of `max_tokens` goes to wrapping tokens."""
        tokens = loaded.tokenizer.count("", add_special_tokens=self.add_special_tokens)
        if tokens > self.max_tokens:
            raise InvalidRequestError(
                f"`max_tokens` is {self.max_tokens}, but {loaded.ref} wraps every text in {tokens} tokens. "
                "Raise it, or set `add_special_tokens` to false."
            )
        return tokens


class TruncateRequest(BudgetRequest, kw_only=True):
    keep: Literal["start", "end"] = "start"


class Truncated(Response, kw_only=True):
    text: str
    count: int
    truncated: bool


class TruncateResponse(Response, kw_only=True):
    tokenizer: Resolved
    text: str | None = None
    count: int
    truncated: Annotated[bool, Meta(description="Whether anything was cut off.")]
    results: list[Truncated] | None = None


def truncate(request: TruncateRequest, context: Context) -> TruncateResponse:
    """Cut a text down to `max_tokens`.

    The answer is a slice of the text as sent. It fits when counted on its own, and ends between graphemes.
    """
    loaded = request.resolve(context)
    texts = given_texts(request.text, request.texts, context)
    wrapping = request.wrapping(loaded)
    results = each_text(lambda text: _truncate(loaded.tokenizer, text, request, wrapping), texts)
    total, truncated = sum(result.count for result in results), any(result.truncated for result in results)
    loaded.usage.record(total, utf8_size(texts))
    if request.texts is None:
        return TruncateResponse(tokenizer=loaded.ref, text=results[0].text, count=total, truncated=truncated)
    return TruncateResponse(tokenizer=loaded.ref, count=total, truncated=truncated, results=results)


def _truncate(tokenizer: Tokenizer, text: str, request: TruncateRequest, wrapping: int) -> Truncated:
    budget = request.max_tokens - wrapping
    tokens = tokenizer.count(text, add_special_tokens=False, special_tokens=request.special_tokens)
    if tokens <= budget:
        return Truncated(text=text, count=tokens + wrapping, truncated=False)

    anchor, way = (0, 1) if request.keep == "start" else (len(text), -1)
    span = _span_past_budget(tokenizer, text, way, budget, request.special_tokens)
    cutter = Cutter(tokenizer, text, request.special_tokens, span)
    place = cutter.cut(anchor, way, budget, [(None, anchor)], limit=len(text) - anchor)
    if place is None:
        place = cutter.cut_finely(anchor, way, budget)
    kept = text[:place] if way > 0 else text[place:]
    return Truncated(text=kept, count=cutter.count(anchor, place) + wrapping, truncated=True)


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
