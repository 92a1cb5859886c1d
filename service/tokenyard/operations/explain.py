"""How a text becomes its ids, stage by stage."""

from typing import Annotated

from msgspec import Meta, structs

from tokenyard.operations.context import Context, over_limit
from tokenyard.operations.requests import (
    AddSpecialTokensField,
    AlgorithmField,
    Resolved,
    SpecialTokensField,
    TokenizerRequest,
    utf8_size,
)
from tokenyard.tokenizer import Explanation


class ExplainRequest(TokenizerRequest, kw_only=True):
    text: Annotated[str, Meta(description="A short text.")]
    add_special_tokens: AddSpecialTokensField = True
    special_tokens: SpecialTokensField = "text"


class ExplainResponse(Explanation, kw_only=True):
    tokenizer: Resolved
    algorithm: AlgorithmField
    count: Annotated[int, Meta(description="The number of tokens.")]


def explain(request: ExplainRequest, context: Context) -> ExplainResponse:
    """Show how a short text becomes its ids.

    Gives the normalized text, its words, and for each word the merges in order (BPE), the matches (WordPiece) or
    the best scored splits (Unigram).
    """
    if len(request.text) > (limit := context.settings.max_explain_chars):
        raise over_limit("The text's length in characters", len(request.text), "max_explain_chars", limit)
    loaded = request.resolve(context)
    stages = loaded.tokenizer.explain(
        request.text, add_special_tokens=request.add_special_tokens, special_tokens=request.special_tokens
    )
    loaded.usage.record(len(stages.ids), utf8_size([request.text]))
    return ExplainResponse(
        tokenizer=loaded.ref, algorithm=loaded.tokenizer.algorithm, count=len(stages.ids), **structs.asdict(stages)
    )
