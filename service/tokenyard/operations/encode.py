"""Text to token ids."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Annotated, Literal, TypedDict

from msgspec import UNSET, Meta, Raw, UnsetType
from msgspec.json import encode as to_json
from msgspec.json import schema
from msgspec.structs import asdict

from tokenyard.operations.context import Context, over_limit
from tokenyard.operations.pairs import PairRequest, each_second_text
from tokenyard.operations.requests import (
    OffsetUnitField,
    Resolved,
    Response,
    Result,
    each_text,
    given_texts,
    utf8_size,
)
from tokenyard.store import Loaded
from tokenyard.tokenizer import Encoding, Sample, Tokenizer
from tokenyard.tokenizer.model_inputs import Layout, ModelInput, Padding, Truncation

# Already JSON, so that no Python int is made for an id or an offset.
Ids = Annotated[
    Raw, Meta(description="The token ids.", extra_json_schema={"type": "array", "items": {"type": "integer"}})
]
Tokens = Annotated[list[str] | None, Meta(description="Each token as the vocabulary spells it.")]
Offsets = (
    Annotated[
        Raw,
        Meta(
            description="Each token's `[start, end)` in the text as sent; `[0, 0]` for a wrapping token.",
            extra_json_schema=schema(list[tuple[int, int]]),
        ),
    ]
    | None
)
TokenBytes = Annotated[list[bytes] | None, Meta(description="The bytes that each token stands for, in base64.")]
TypeIds = Annotated[list[int] | None, Meta(description="Each token's type: in most templates, 1 in the second text.")]
AttentionMask = Annotated[list[int] | None, Meta(description="For each token, 0 if it is padding and otherwise 1.")]
WasTruncated = Annotated[bool | None, Meta(description="With `max_length`: whether any token was cut off.")]

_MODEL_DETAILS = frozenset({"type_ids", "attention_mask"})


class EncodeRequest(PairRequest, kw_only=True):
    include: Annotated[
        tuple[Literal["tokens", "offsets", "bytes", "type_ids", "attention_mask"], ...],
        Meta(
            description="What to give for each token: `tokens` its spelling, `offsets` its place in its text, `bytes` "
            "its bytes in base64, `type_ids` which text of a pair it belongs to, `attention_mask` 0 for padding."
        ),
    ] = ()
    offset_unit: OffsetUnitField = "char"
    sample: Annotated[
        Sample | None, Meta(description="A random split: `alpha` for Unigram or `dropout` for BPE, and a `seed`.")
    ] = None
    max_length: Annotated[
        Annotated[int, Meta(ge=1, le=10**12)] | None,
        Meta(description="The most ids for a text or a pair, with the wrapping tokens. Longer texts lose their ends."),
    ] = None
    truncation: Annotated[
        Truncation,
        Meta(
            description="Which text of a pair is cut to `max_length`: `longest_first` whichever is longer, until both "
            "fit; `only_first` the first; `only_second` the second."
        ),
    ] = "longest_first"
    padding: Annotated[
        Padding | None,
        Meta(description="Adds pad tokens at the end: `longest` up to the longest result, `max_length` up to that."),
    ] = None

    def is_plain(self) -> bool:
        """Whether each text is only encoded and wrapped, which the kernel does alone."""
        return (
            self.text_pair is None
            and self.text_pairs is None
            and self.max_length is None
            and self.padding is None
            and self.truncation == "longest_first"
            and _MODEL_DETAILS.isdisjoint(self.include)
        )


class Encoded(Response, kw_only=True):
    count: Annotated[int, Meta(description="The number of tokens.")]
    ids: Ids
    tokens: Tokens = None
    offsets: Offsets = None
    bytes: TokenBytes = None


class EncodedText(Encoded, kw_only=True):
    type_ids: TypeIds = None
    attention_mask: AttentionMask = None
    truncated: WasTruncated = None


class EncodeResponse(Response, kw_only=True):
    tokenizer: Resolved
    count: Annotated[int, Meta(description="The number of tokens; with `texts`, their sum.")]
    ids: Ids | UnsetType = UNSET
    tokens: Tokens = None
    offsets: Offsets = None
    bytes: TokenBytes = None
    type_ids: TypeIds = None
    attention_mask: AttentionMask = None
    truncated: WasTruncated = None
    results: Annotated[list[EncodedText] | None, Meta(description="With `texts`: one for each, in order.")] = None


class Details(TypedDict, total=False):
    tokens: Tokens
    offsets: Offsets
    bytes: TokenBytes


def encode(request: EncodeRequest, context: Context) -> EncodeResponse:
    """Turn text into token ids, or texts and pairs into a model's inputs: truncated, padded, with type ids."""
    texts = given_texts(request.text, request.texts, context)
    loaded = request.resolve(context)
    loaded.tokenizer.require_ids()
    if not request.is_plain():
        return _encode_for_model(request, texts, loaded, context)
    size = utf8_size(texts)
    if request.include or request.sample:
        _check_detailed_size(size, context)

    include = frozenset(request.include)
    if request.texts is None:
        encoding = _encode_one(texts[0], request, include, loaded)
        details = token_details(loaded, encoding, include)
        response = EncodeResponse(tokenizer=loaded.ref, count=len(encoding), ids=Raw(encoding.ids_json()), **details)
    else:
        results = each_text(lambda text: _encoded(text, request, include, loaded), texts)
        response = EncodeResponse(tokenizer=loaded.ref, count=sum(each.count for each in results), results=results)
    loaded.usage.record(response.count, size)
    return response


def _check_detailed_size(size: int, context: Context) -> None:
    if size > (limit := context.settings.max_include_bytes):
        raise over_limit("With `include` or `sample`, the text's size in bytes", size, "max_include_bytes", limit)


def token_details(loaded: Loaded, encoding: Encoding, include: Collection[str]) -> Details:
    """The per-token fields that `include` asks for."""
    details: Details = {}
    if "tokens" in include:
        details["tokens"] = encoding.tokens
    if "offsets" in include:
        details["offsets"] = Raw(encoding.offsets_json())
    if "bytes" in include:
        details["bytes"] = _for_each(encoding.ids, loaded.tokenizer.token_bytes)
    return details


def _encode_one(text: str, request: EncodeRequest, include: Collection[str], loaded: Loaded) -> Encoding:
    return loaded.tokenizer.encode(
        text,
        add_special_tokens=request.add_special_tokens,
        special_tokens=request.special_tokens,
        offset_unit=request.offset_unit if "offsets" in include else None,
        sample=request.sample,
    )


def _encoded(text: str, request: EncodeRequest, include: Collection[str], loaded: Loaded) -> EncodedText:
    encoding = _encode_one(text, request, include, loaded)
    details = token_details(loaded, encoding, include)
    return EncodedText(count=len(encoding), ids=Raw(encoding.ids_json()), **details)


def model_inputs(request: EncodeRequest, texts: list[str], tokenizer: Tokenizer) -> list[ModelInput]:
    tokenizer.require_ids()
    seconds = request.second_texts()
    layout = Layout(
        tokenizer.wrapping,
        pairs=seconds is not None,
        add_special_tokens=request.add_special_tokens,
        max_length=request.max_length,
        truncation=request.truncation,
        padding=request.padding,
    )
    bare = partial(
        tokenizer.encode,
        add_special_tokens=False,
        special_tokens=request.special_tokens,
        offset_unit=request.offset_unit if "offsets" in request.include else None,
        sample=request.sample,
    )
    firsts = each_text(bare, texts)
    return layout.rows(firsts) if seconds is None else layout.rows(firsts, each_second_text(bare, seconds))


def _encode_for_model(request: EncodeRequest, texts: list[str], loaded: Loaded, context: Context) -> EncodeResponse:
    include, size = frozenset(request.include), utf8_size(texts + (request.second_texts() or []))
    is_detailed = not include <= _MODEL_DETAILS
    if is_detailed or request.sample:
        _check_detailed_size(size, context)
    rows = model_inputs(request, texts, loaded.tokenizer)
    # A pad takes as much room in the answer as any token, and a text has about one token for each byte at most.
    setting = "max_include_bytes" if is_detailed else "max_body_bytes"
    if (pads := sum(row.pads for row in rows)) > (limit := getattr(context.settings, setting)):
        raise over_limit("The number of tokens that `padding` adds", pads, setting, limit)

    results = [_describe(row, include, request, loaded.tokenizer) for row in rows]
    loaded.usage.record(sum(row.count for row in rows), size)
    if request.texts is None:
        return EncodeResponse(tokenizer=loaded.ref, **asdict(results[0]))
    truncated = None if request.max_length is None else any(each.truncated for each in results)
    total = sum(each.count for each in results)
    return EncodeResponse(tokenizer=loaded.ref, count=total, truncated=truncated, results=results)


def _describe(row: ModelInput, include: Collection[str], request: EncodeRequest, tokenizer: Tokenizer) -> EncodedText:
    ids = row.ids
    return EncodedText(
        count=len(ids),
        ids=Raw(to_json(ids)),
        tokens=_for_each(ids, lambda id: tokenizer.token(id) or "") if "tokens" in include else None,
        offsets=Raw(to_json(row.offsets)) if "offsets" in include else None,
        bytes=_for_each(ids, tokenizer.token_bytes) if "bytes" in include else None,
        type_ids=row.type_ids if "type_ids" in include else None,
        attention_mask=row.attention_mask if "attention_mask" in include else None,
        truncated=None if request.max_length is None else row.truncated,
    )


def _for_each(ids: list[int], look_up: Callable[[int], Result]) -> list[Result]:
    found = {id: look_up(id) for id in set(ids)}
    return [found[id] for id in ids]
