"""How many tokens a request takes, what it costs, and whether it fits."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType

from tokenyard.chat import Chat, Message, ToolChoice, count_chat
from tokenyard.errors import InexactError, InvalidRequestError, SpecialTokenError
from tokenyard.operations.context import Context, over_limit
from tokenyard.operations.requests import (
    DETAIL_EFFORT,
    REGEX_EFFORT,
    Response,
    TextRequest,
    each_text,
    given_texts,
    utf8_size,
)
from tokenyard.pricing import Choice, Cost, Model
from tokenyard.tokenizer import SpecialTokens, Tokenizer

MAX_TOKENS = 10**12
_FRAMING_EFFORT = 4

MessagesField = Annotated[list[Message] | None, Meta(description="A chat in OpenAI's shape, in place of `text`.")]
ToolsField = Annotated[list[dict[str, Any]] | None, Meta(description="The chat's tools, in OpenAI's shape.")]
OutputTokensField = Annotated[
    int, Meta(ge=0, le=MAX_TOKENS, description="Tokens expected in the answer, which add to the cost and must fit too.")
]
CostField = Annotated[Cost | UnsetType | None, Meta(description="With a model. Null if its price is unknown.")]
FitsField = Annotated[
    bool | UnsetType | None,
    Meta(description="Whether input and `output_tokens` fit the model's context window. Null if that is unknown."),
]
NoteField = Annotated[str | None, Meta(description="Why the count is an estimate.")]


class CountRequest(TextRequest, kw_only=True):
    messages: MessagesField = None
    tools: ToolsField = None
    tool_choice: ToolChoice | None = None
    input_tokens: Annotated[int, Meta(ge=0, le=MAX_TOKENS, description="A known count to price.")] | None = None
    output_tokens: OutputTokensField = 0
    cached_tokens: Annotated[int, Meta(ge=0, description="How many of the input's tokens the provider has cached.")] = 0
    require_exact: Annotated[bool, Meta(description="Refuse, with a 400, to give an estimate.")] = False

    def choose(self, context: Context) -> Choice:
        if self.model is None or self.tokenizer is not None:
            return Choice(self.resolve(context))
        return context.models.choose(self.model)

    def effort(self, context: Context) -> int:
        loaded = self.choose(context).loaded
        if not loaded.tokenizer.compiled:
            return REGEX_EFFORT
        if self.messages is None:
            return 1
        return DETAIL_EFFORT if loaded.chat_template else _FRAMING_EFFORT


class TextCount(Response, kw_only=True):
    count: int
    cost: CostField = UNSET
    fits: FitsField = UNSET


class CountResponse(Response, kw_only=True):
    tokenizer: Annotated[
        str | None, Meta(description="The version that counted. Null only for `input_tokens`, if the model has none.")
    ]
    count: int
    exact: bool
    note: NoteField = None
    model: str | None = None
    cost: CostField = UNSET
    context_window: int | UnsetType | None = UNSET
    fits: FitsField = UNSET
    results: Annotated[list[TextCount] | None, Meta(description="With `texts`: each as a request of its own.")] = None


def count(request: CountRequest, context: Context) -> CountResponse:
    """Count tokens, and with a model, price them.

    Takes `text`, `texts`, a chat's `messages`, or `input_tokens` that are already known. An estimate says so with
    `exact: false` and a `note`.
    """
    choice = request.choose(context)
    loaded, model = choice.loaded, choice.model
    if model is None and (request.output_tokens or request.cached_tokens or request.input_tokens is not None):
        raise InvalidRequestError(
            "`input_tokens`, `output_tokens` and `cached_tokens` are for pricing. Give a `model`."
        )
    if request.messages is None and (request.tools or request.tool_choice):
        raise InvalidRequestError("`tools` and `tool_choice` belong to a chat. Give its `messages`.")

    if request.input_tokens is None:
        counts, note = _measure(request, choice, context)
        response = CountResponse(tokenizer=loaded.ref, count=sum(counts), exact=note is None, note=note)
    else:
        if request.text is not None or request.texts is not None or request.messages is not None:
            raise _one_input()
        counts = [request.input_tokens]
        response = CountResponse(tokenizer=None if choice.stand_in_note else loaded.ref, count=counts[0], exact=True)

    if request.texts is not None:
        response.results = [TextCount(count=tokens) for tokens in counts]
    if model is not None:
        _price(response, counts, model, request)
    return response


def _measure(request: CountRequest, choice: Choice, context: Context) -> tuple[list[int], str | None]:
    """Each text's tokens, and why they are estimates if they are."""
    tokenizer = choice.loaded.tokenizer
    if request.messages is None:
        if request.text is None and request.texts is None:
            raise _one_input()
        texts = given_texts(request.text, request.texts, context)
        wrap, special_tokens = request.add_special_tokens, request.special_tokens
        counts = each_text(
            lambda text: tokenizer.count(text, add_special_tokens=wrap, special_tokens=special_tokens), texts
        )
        note = choice.stand_in_note
    else:
        if request.text is not None or request.texts is not None:
            raise _one_input()
        chat = given_chat(request.messages, request.tools, request.tool_choice, context)
        check_special_tokens(chat, tokenizer, request.special_tokens)
        tally = count_chat(chat, choice, context.settings.max_work_bytes)
        texts, counts, note = chat.texts(), [tally.count], tally.note
    if note is not None and request.require_exact:
        raise InexactError(f"`require_exact` is set, and this count would be an estimate. {note}")
    choice.loaded.usage.record(sum(counts), utf8_size(texts), estimate=note is not None)
    return counts, note


def _price(response: CountResponse, counts: list[int], model: Model, request: CountRequest) -> None:
    price, cached, output = model.price, request.cached_tokens, request.output_tokens
    if cached and counts and cached > min(counts):
        where = "the input" if request.texts is None else f"`texts[{counts.index(min(counts))}]`"
        raise InvalidRequestError(
            f"`cached_tokens` is {cached}, but {where} has only {min(counts)} tokens, cached ones included."
        )
    response.model = request.model
    response.cost = price.cost(counts, cached, output) if price else None
    response.context_window = model.context_window
    response.fits = model.fits(max(counts) + output if counts else 0)
    for result in response.results or ():
        result.cost = price.cost((result.count,), cached, output) if price else None
        result.fits = model.fits(result.count + output)


def given_chat(
    messages: list[Message], tools: list[dict[str, Any]] | None, tool_choice: ToolChoice | None, context: Context
) -> Chat:
    limit = context.settings.max_texts
    pieces = sum(max(1, len(message.parts)) + len(message.tool_calls or ()) for message in messages) + len(tools or ())
    if pieces > limit:
        raise over_limit("The number of messages, parts, calls and tools", pieces, "max_texts", limit)
    return Chat(messages, tools, tool_choice)


def check_special_tokens(chat: Chat, tokenizer: Tokenizer, special_tokens: SpecialTokens) -> None:
    """A chat's format decides what special tokens in its text mean, so only "reject" has any say."""
    if special_tokens != "reject":
        return
    for index, message in enumerate(chat.messages):
        try:
            for text in (*message.texts, *(call.text for call in message.calls)):
                tokenizer.count(text, special_tokens="reject")
        except SpecialTokenError as error:
            raise SpecialTokenError(f"`messages[{index}]`: {error}") from None


def _one_input() -> InvalidRequestError:
    return InvalidRequestError("Give exactly one of `text`, `texts`, `messages` and `input_tokens`.")
