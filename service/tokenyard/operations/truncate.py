"""The start or the end of a text that fits a budget of tokens."""

from typing import Annotated

from msgspec import Meta

from tokenyard.chunking import Keep, kept_span
from tokenyard.errors import InvalidRequestError
from tokenyard.operations.context import Context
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
from tokenyard.tokenizer import Tokenizer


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
    keep: Keep = "start"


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
    start, end, tokens = kept_span(tokenizer, text, request.special_tokens, budget=budget, keep=request.keep)
    return Truncated(text=text[start:end], count=tokens + wrapping, truncated=end - start < len(text))
