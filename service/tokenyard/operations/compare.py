"""One text, or one chat, under several tokenizers and models."""

from decimal import Decimal
from typing import Annotated

from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from tokenyard.chat import Chat, ToolChoice, count_chat
from tokenyard.errors import InvalidRequestError
from tokenyard.operations.context import Context, over_limit
from tokenyard.operations.count import (
    FitsField,
    MessagesField,
    NoteField,
    OutputTokensField,
    ToolsField,
    check_special_tokens,
    given_chat,
)
from tokenyard.operations.encode import Encoded, Ids, Offsets, TokenBytes, Tokens, token_details
from tokenyard.operations.requests import (
    DETAIL_EFFORT,
    REGEX_EFFORT,
    IncludeField,
    OffsetUnitField,
    Request,
    Resolved,
    Response,
    SpecialTokensField,
    TextField,
    TextsField,
    each_text,
    given_texts,
    utf8_size,
)
from tokenyard.pricing import Choice, Cost, Model
from tokenyard.store import Loaded
from tokenyard.tokenizer import count_words


class CompareRequest(Request, kw_only=True):
    text: TextField = None
    texts: TextsField = None
    messages: MessagesField = None
    tools: ToolsField = None
    tool_choice: ToolChoice | None = None
    tokenizers: Annotated[list[str] | None, Meta(description="With no `models` either, each loaded name.")] = None
    models: list[str] | None = None
    add_special_tokens: Annotated[bool, Meta(description="Has no effect: wrapping tokens are never compared.")] = False
    special_tokens: SpecialTokensField = "text"
    include: IncludeField = ()
    offset_unit: OffsetUnitField = "char"
    output_tokens: OutputTokensField = 0

    def effort(self, context: Context) -> int:
        compiled = all(loaded.tokenizer.compiled for loaded in context.registry)
        rows = len(self.tokenizers or ()) + len(self.models or ()) or len(context.registry.latest)
        return rows * (DETAIL_EFFORT if compiled else REGEX_EFFORT)


class Row(Response, kw_only=True):
    tokenizer: Resolved
    model: str | None = None
    count: Annotated[int, Meta(description="Without wrapping tokens.")]
    counts: Annotated[list[int] | None, Meta(description="With `texts`: each one's count.")] = None
    exact: bool
    note: NoteField = None
    relative: Annotated[float | None, Meta(description="`count` over the fewest. Null if only the fewest is zero.")]
    bytes_per_token: float
    tokens_per_word: Annotated[float, Meta(description="A word is a run of anything but white space.")]
    unknown: Annotated[int, Meta(description="How many tokens are the unknown token.")]
    lossless: Annotated[bool, Meta(description="Whether decoding the ids gives the text back unchanged.")]
    cost: Annotated[Cost | None, Meta(description="Null without a model that has a price.")]
    costs: Annotated[list[Cost] | None, Meta(description="With `texts`: each one's cost.")] = None
    cost_rank: Annotated[int | None, Meta(description="1 for the cheapest. Equal costs share a rank.")] = None
    fits: FitsField = UNSET
    ids: Ids | UnsetType = UNSET
    tokens: Tokens = None
    offsets: Offsets = None
    bytes: TokenBytes = None
    encodings: Annotated[list[Encoded] | None, Meta(description="With `texts`: what `include` asks for.")] = None


class CompareResponse(Response, kw_only=True):
    results: Annotated[list[Row], Meta(description="`tokenizers`, then `models`, in the order asked.")]
    fewest: Annotated[
        str, Meta(description="The model, or else the tokenizer, of the first row with the lowest count.")
    ]
    cheapest: Annotated[str | None, Meta(description="The first model with the lowest cost, if any has a price.")]


class _Reading(Struct):
    """What one tokenizer makes of the texts. Models that share the tokenizer share this."""

    counts: list[int]
    unknown: int
    lossless: bool
    encodings: list[Encoded]


def compare(request: CompareRequest, context: Context) -> CompareResponse:
    """Compare tokenizers and models on the same text.

    With `texts`, such as one passage in several languages, each row also has the count and the cost of each.
    """
    chat, texts = _given_input(request, context)
    choices = _choices(request, context)
    tokenizers = dict.fromkeys(choice.loaded for _, choice in choices)
    size = utf8_size(texts)
    _check_work(request, chat, size, len(choices) if chat or request.include else len(tokenizers), context)

    words = sum(map(count_words, texts))
    readings = {loaded: _read(loaded, texts, request, chat) for loaded in tokenizers}
    rows = []
    for name, choice in choices:
        reading = readings[choice.loaded]
        counts, note = reading.counts, choice.stand_in_note
        if chat:
            tally = count_chat(chat, choice, context.settings.max_work_bytes // len(choices))
            counts, note = [tally.count], tally.note
        total = sum(counts)
        row = Row(
            tokenizer=choice.loaded.ref,
            model=name,
            count=total,
            counts=None if request.texts is None else counts,
            exact=note is None,
            note=note,
            relative=None,
            bytes_per_token=_ratio(size, total),
            tokens_per_word=_ratio(total, words),
            unknown=reading.unknown,
            lossless=reading.lossless,
            cost=None,
        )
        if choice.model:
            _price(row, counts, choice.model, request.output_tokens)
        # A stand-in's tokens are not the model's.
        if request.include and not choice.stand_in_note:
            _attach(row, reading.encodings)
        choice.loaded.usage.record(total, size, estimate=not row.exact)
        rows.append(row)
    return _ranked(rows)


def _given_input(request: CompareRequest, context: Context) -> tuple[Chat | None, list[str]]:
    if sum(given is not None for given in (request.text, request.texts, request.messages)) != 1:
        raise InvalidRequestError("Give exactly one of `text`, `texts` and `messages`.")
    if request.messages is None:
        if request.tools or request.tool_choice:
            raise InvalidRequestError("`tools` and `tool_choice` belong to a chat. Give its `messages`.")
        return None, given_texts(request.text, request.texts, context)
    if request.include:
        raise InvalidRequestError("`include` needs `text` or `texts`. /tokenize gives the tokens of `messages`.")
    chat = given_chat(request.messages, request.tools, request.tool_choice, context)
    return chat, chat.texts()


def _choices(request: CompareRequest, context: Context) -> list[tuple[str | None, Choice]]:
    """Each row's model as it was named, and what counts for it."""
    refs: list[str | None] = [*(request.tokenizers or ())]
    names = request.models or []
    if request.tokenizers is None and request.models is None:
        refs = [*context.registry.latest] or [None]  # Asking an empty store for its default says that it is empty.
    rows, limit = len(refs) + len(names), context.settings.max_compare_tokenizers
    if not rows:
        raise InvalidRequestError("Name at least one of `tokenizers` or `models`, or leave both out to compare all.")
    if rows > limit:
        raise over_limit("The number of `tokenizers` and `models`", rows, "max_compare_tokenizers", limit)
    return [
        *((None, Choice(context.registry.resolve(ref))) for ref in refs),
        *((name, context.models.choose(name)) for name in names),
    ]


def _check_work(request: CompareRequest, chat: Chat | None, size: int, times: int, context: Context) -> None:
    setting = "max_include_bytes" if request.include else "max_work_bytes"
    work, limit = times * (chat.size() if chat else size), getattr(context.settings, setting)
    if work > limit:
        raise over_limit(f"The text's size in bytes, times {times} tokenizers,", work, setting, limit)


def _read(loaded: Loaded, texts: list[str], request: CompareRequest, chat: Chat | None) -> _Reading:
    tokenizer = loaded.tokenizer
    if chat:
        check_special_tokens(chat, tokenizer, request.special_tokens)
    offset_unit = request.offset_unit if "offsets" in request.include else None
    reading = _Reading([], 0, True, [])

    def read(text: str) -> None:
        encoding = tokenizer.encode(
            text, add_special_tokens=False, special_tokens=request.special_tokens, offset_unit=offset_unit
        )
        reading.counts.append(len(encoding))
        reading.unknown += encoding.unknown
        if reading.lossless:
            reading.lossless = not encoding.unknown and tokenizer.decode(encoding, skip_special_tokens=False) == text
        if request.include:
            details = token_details(loaded, encoding, request.include)
            reading.encodings.append(Encoded(count=len(encoding), ids=Raw(encoding.ids_json()), **details))

    each_text(read, texts)
    return reading


def _price(row: Row, counts: list[int], model: Model, output_tokens: int) -> None:
    row.fits = model.fits(max(counts) + output_tokens if counts else 0)
    if price := model.price:
        row.cost = price.cost(counts, 0, output_tokens)
        if row.counts is not None:
            row.costs = [price.cost((count,), 0, output_tokens) for count in counts]


def _attach(row: Row, encodings: list[Encoded]) -> None:
    if row.counts is None:
        (only,) = encodings
        row.ids, row.tokens, row.offsets, row.bytes = only.ids, only.tokens, only.offsets, only.bytes
    else:
        row.encodings = encodings


def _ranked(rows: list[Row]) -> CompareResponse:
    fewest = min(rows, key=lambda row: row.count)
    totals = sorted(Decimal(row.cost.total) for row in rows if row.cost)
    for row in rows:
        row.relative = 1.0 if row.count == fewest.count else _ratio(row.count, fewest.count) or None
        if row.cost:
            row.cost_rank = totals.index(Decimal(row.cost.total)) + 1
    cheapest = next((row.model for row in rows if row.cost_rank == 1), None)
    return CompareResponse(results=rows, fewest=fewest.model or fewest.tokenizer, cheapest=cheapest)


def _ratio(amount: int, per: int) -> float:
    return round(amount / per, 4) if per else 0.0
