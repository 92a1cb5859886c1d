"""Text to token ids."""

from collections.abc import Collection
from typing import Annotated, TypedDict

from msgspec import UNSET, Meta, Raw, UnsetType
from msgspec.json import schema

from tokenyard.operations.context import Context, over_limit
from tokenyard.operations.requests import (
    IncludeField,
    OffsetUnitField,
    Resolved,
    Response,
    TextRequest,
    each_text,
    given_texts,
    utf8_size,
)
from tokenyard.store import Loaded
from tokenyard.tokenizer import Encoding, Sample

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


class EncodeRequest(TextRequest, kw_only=True):
    include: IncludeField = ()
    offset_unit: OffsetUnitField = "char"
    sample: Annotated[
        Sample | None, Meta(description="A random split: `alpha` for Unigram or `dropout` for BPE, and a `seed`.")
    ] = None


class Encoded(Response, kw_only=True):
    count: Annotated[int, Meta(description="The number of tokens.")]
    ids: Ids
    tokens: Tokens = None
    offsets: Offsets = None
    bytes: TokenBytes = None


class EncodeResponse(Response, kw_only=True):
    tokenizer: Resolved
    count: Annotated[int, Meta(description="The number of tokens; with `texts`, their sum.")]
    ids: Ids | UnsetType = UNSET
    tokens: Tokens = None
    offsets: Offsets = None
    bytes: TokenBytes = None
    results: Annotated[list[Encoded] | None, Meta(description="With `texts`: one for each, in order.")] = None


class Details(TypedDict, total=False):
    tokens: Tokens
    offsets: Offsets
    bytes: TokenBytes


def encode(request: EncodeRequest, context: Context) -> EncodeResponse:
    """Turn text into token ids."""
    texts = given_texts(request.text, request.texts, context)
    loaded = request.resolve(context)
    loaded.tokenizer.require_ids()
    size = utf8_size(texts)
    if (request.include or request.sample) and size > (limit := context.settings.max_include_bytes):
        raise over_limit("With `include` or `sample`, the text's size in bytes", size, "max_include_bytes", limit)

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


def token_details(loaded: Loaded, encoding: Encoding, include: Collection[str]) -> Details:
    """The per-token fields that `include` asks for."""
    details: Details = {}
    if "tokens" in include:
        details["tokens"] = encoding.tokens
    if "offsets" in include:
        details["offsets"] = Raw(encoding.offsets_json())
    if "bytes" in include:
        ids = encoding.ids
        contents = {token_id: loaded.tokenizer.token_bytes(token_id) for token_id in set(ids)}
        details["bytes"] = [contents[token_id] for token_id in ids]
    return details


def _encode_one(text: str, request: EncodeRequest, include: Collection[str], loaded: Loaded) -> Encoding:
    return loaded.tokenizer.encode(
        text,
        add_special_tokens=request.add_special_tokens,
        special_tokens=request.special_tokens,
        offset_unit=request.offset_unit if "offsets" in include else None,
        sample=request.sample,
    )


def _encoded(text: str, request: EncodeRequest, include: Collection[str], loaded: Loaded) -> Encoded:
    encoding = _encode_one(text, request, include, loaded)
    details = token_details(loaded, encoding, include)
    return Encoded(count=len(encoding), ids=Raw(encoding.ids_json()), **details)
