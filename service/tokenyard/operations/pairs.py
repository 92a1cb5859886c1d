"""What /encode and /count share for pairs of texts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated

from msgspec import Meta

from tokenyard.errors import InvalidRequestError, SpecialTokenError
from tokenyard.operations.requests import Result, TextRequest, each_text
from tokenyard.tokenizer import Tokenizer
from tokenyard.tokenizer.model_inputs import Layout


class PairRequest(TextRequest, kw_only=True):
    text_pair: Annotated[
        str | None, Meta(description="A second text, joined to `text` by the tokenizer's own template for pairs.")
    ] = None
    text_pairs: Annotated[list[str] | None, Meta(description="A second text for each of `texts`.")] = None

    def second_texts(self) -> list[str] | None:
        """One for each first text, or None if the request has no pairs."""
        if self.text_pair is None and self.text_pairs is None:
            return None
        if self.text is not None and self.text_pair is not None and self.text_pairs is None:
            return [self.text_pair]
        if self.texts is None or self.text_pairs is None or self.text_pair is not None:
            raise InvalidRequestError("Give `text_pair` with `text`, or `text_pairs` with `texts`.")
        if len(self.text_pairs) != len(self.texts):
            raise InvalidRequestError(
                f"`texts` has {len(self.texts)} and `text_pairs` has {len(self.text_pairs)}. Give a second text for "
                "each first one, and repeat a query as often as it is used."
            )
        return self.text_pairs


def count_pairs(request: PairRequest, firsts: list[str], seconds: list[str], tokenizer: Tokenizer) -> list[int]:
    if not tokenizer.has_ids:
        raise InvalidRequestError("Claude takes no pairs of texts. Count the two as `texts`, or as a `request`.")
    wrapping = Layout(tokenizer.wrapping, pairs=True, add_special_tokens=request.add_special_tokens).wrapping_tokens
    count = partial(tokenizer.count, add_special_tokens=False, special_tokens=request.special_tokens)
    pairs = zip(each_text(count, firsts), each_second_text(count, seconds), strict=True)
    return [first + second + wrapping for first, second in pairs]


def each_second_text(work: Callable[[str], Result], texts: Sequence[str]) -> list[Result]:
    results = []
    try:
        for text in texts:
            results.append(work(text))
    except SpecialTokenError as error:
        field = f"text_pairs[{len(results)}]" if len(texts) > 1 else "text_pair"
        raise SpecialTokenError(f"`{field}`: {error}") from None
    return results
