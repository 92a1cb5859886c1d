"""Token ids to text."""

from typing import Annotated, Literal

from msgspec import Meta

from tokenyard.errors import InvalidRequestError, UnknownIdError
from tokenyard.operations.context import Context, over_limit
from tokenyard.operations.requests import Resolved, Response, TokenizerRequest, utf8_size
from tokenyard.tokenizer import Tokenizer
from tokenyard.tokenizer.streams import Stream, open_stream

Text = Annotated[str, Meta(description="The text, with U+FFFD for bytes that are not whole characters.")]
TextBytes = Annotated[bytes | None, Meta(description="The text's exact bytes, in base64.")]

_IDS_AT_ONCE = 1 << 16


class DecodeRequest(TokenizerRequest, kw_only=True):
    ids: Annotated[list[int] | None, Meta(description="One text's token ids.")] = None
    batch: Annotated[list[list[int]] | None, Meta(description="Several lists of ids, in place of `ids`.")] = None
    after: Annotated[
        list[int] | None,
        Meta(
            description="For a stream: all the ids before `ids`. `text` is then only what `ids` add, and holds back a "
            "character that is not yet whole."
        ),
    ] = None
    skip_special_tokens: Annotated[bool, Meta(description="Leave special tokens out of the text.")] = True
    include: Annotated[
        tuple[Literal["bytes"], ...], Meta(description="`bytes` serves ids that end inside a character.")
    ] = ()


class Decoded(Response, kw_only=True):
    text: Text
    bytes: TextBytes = None


class DecodeResponse(Response, kw_only=True):
    tokenizer: Resolved
    text: Text | None = None
    bytes: TextBytes = None
    results: Annotated[list[Decoded] | None, Meta(description="With `batch`: one for each list, in order.")] = None


def decode(request: DecodeRequest, context: Context) -> DecodeResponse:
    """Turn token ids into text."""
    batch = _given_ids(request, context)
    loaded = request.resolve(context)
    loaded.tokenizer.require_ids()
    check_text_size([request.after or [], *batch], loaded.tokenizer, context.settings.max_work_bytes)

    stream = None if request.after is None else _stream_after(request.after, request, loaded.tokenizer)
    results = []
    for index, ids in enumerate(batch):
        try:
            results.append(_decode_one(ids, request, loaded.tokenizer, stream))
        except UnknownIdError as error:
            raise UnknownIdError(f"`{'ids' if request.batch is None else f'batch[{index}]'}`: {error}") from None
    loaded.usage.record(sum(map(len, batch)), utf8_size(result.text for result in results))
    if request.batch is None:
        return DecodeResponse(tokenizer=loaded.ref, text=results[0].text, bytes=results[0].bytes)
    return DecodeResponse(tokenizer=loaded.ref, results=results)


def _given_ids(request: DecodeRequest, context: Context) -> list[list[int]]:
    if request.batch is None:
        if request.ids is None:
            raise InvalidRequestError("Give `ids` (a list of integers) or `batch` (a list of such lists).")
        return [request.ids]
    if request.ids is not None:
        raise InvalidRequestError("Give `ids` or `batch`, not both.")
    if request.after is not None:
        raise InvalidRequestError("`after` goes with `ids`, not with `batch`. Send one request for each stream.")
    if len(request.batch) > context.settings.max_texts:
        raise over_limit("The length of `batch`", len(request.batch), "max_texts", context.settings.max_texts)
    return request.batch


def check_text_size(batch: list[list[int]], tokenizer: Tokenizer, limit: int) -> None:
    """One id can stand for a hundred bytes, so the text is measured a part at a time before it is made whole."""
    if sum(map(len, batch)) <= _IDS_AT_ONCE:
        return
    size = 0
    for ids in batch:
        for start in range(0, len(ids), _IDS_AT_ONCE):
            try:
                size += len(tokenizer.decode_bytes(ids[start : start + _IDS_AT_ONCE], skip_special_tokens=False))
            except UnknownIdError:
                return  # Decoding the whole list names its true position.
            if size > limit:
                raise over_limit("The decoded text's size in bytes so far", size, "max_work_bytes", limit)


def _stream_after(earlier: list[int], request: DecodeRequest, tokenizer: Tokenizer) -> Stream:
    stream = open_stream(tokenizer, request.skip_special_tokens)
    try:
        stream.add(earlier)
    except UnknownIdError as error:
        raise UnknownIdError(f"`after`: {error}") from None
    return stream


def _decode_one(ids: list[int], request: DecodeRequest, tokenizer: Tokenizer, stream: Stream | None) -> Decoded:
    skip, earlier = request.skip_special_tokens, request.after or []
    text = stream.add(ids) if stream else tokenizer.decode(ids, skip_special_tokens=skip)
    if not request.include:
        return Decoded(text=text)
    start = len(tokenizer.decode_bytes(earlier, skip_special_tokens=skip))
    return Decoded(text=text, bytes=tokenizer.decode_bytes(earlier + ids, skip_special_tokens=skip)[start:])
