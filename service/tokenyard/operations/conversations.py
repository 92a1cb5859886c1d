"""The fields in which a request to a language model comes, and the `Conversation` that they hold."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tokenyard.chat import (
    Api,
    Conversation,
    Json,
    Message,
    Parts,
    Range,
    Tally,
    ToolChoice,
    api_of,
    read_body,
    text_counter,
)
from tokenyard.chat import read_messages as read_strictly
from tokenyard.errors import InvalidRequestError, SpecialTokenError
from tokenyard.operations.context import Context, over_limit
from tokenyard.operations.requests import TokenizerRequest
from tokenyard.pricing import Choice
from tokenyard.tokenizer import SpecialTokens, Tokenizer

BodyField = Annotated[
    Json | None,
    Meta(description="The body of a request to OpenAI, Anthropic or Gemini, just as it will be sent."),
]
ApiField = Annotated[
    Api | None,
    Meta(
        description="The API that `request` is for: `openai-chat`, `openai-responses`, `openai-embeddings`, "
        "`anthropic-messages` or `gemini`. By default it is told from the body, or else from the model."
    ),
]
MessagesField = Annotated[list[Message] | None, Meta(description="A chat in OpenAI's shape, in place of `text`.")]
ToolsField = Annotated[list[dict[str, Any]] | None, Meta(description="The chat's tools, in OpenAI's shape.")]
ToolChoiceField = Annotated[
    ToolChoice | None,
    Meta(
        description="Whether the model calls no tool (`none`), may call one (`auto`) or must (`required`); "
        "or which one it calls."
    ),
]
Breakdown = Literal["parts", "tools"]

NoteField = Annotated[str | None, Meta(description="Why the count is an estimate.")]
RangeField = Annotated[
    Range | None,
    Meta(
        description="With an estimate: `[low, high]`, which holds the provider's count nine times in ten. "
        "`high` is null if anything is uncounted, or nothing has been measured for such a request."
    ),
]
UncountedField = Annotated[
    list[str] | None, Meta(description="The JSON paths of what takes tokens, but cannot be sized offline.")
]
PartsField = Annotated[Parts | None, Meta(description="With `parts` in `include`: where the tokens go.")]


class ToolCount(Struct):
    name: Annotated[str, Meta(description="The tool's name.")]
    count: Annotated[int, Meta(description="The tokens of its definition alone.")]


ToolCountsField = Annotated[list[ToolCount] | None, Meta(description="With `tools` in `include`: each tool's share.")]


def model_in(body: Json | None) -> str | None:
    """The model that a body names. Gemini's name one only inside the wrapper of `countTokens`."""
    wrapped = (body or {}).get("generateContentRequest")
    name = (wrapped if isinstance(wrapped, dict) else body or {}).get("model")
    if not isinstance(name, str | None):
        raise InvalidRequestError("The body's `model` is not a string. Give the model's name.")
    return name


def model_for(request: TokenizerRequest, body: Json) -> str | None:
    """The model to count a body for: the one beside it, or else its own. None if a tokenizer is named instead."""
    if request.model is not None or request.tokenizer is not None:
        return request.model
    if (name := model_in(body)) is None:
        raise InvalidRequestError("`request` names no model. Give `model` beside it.")
    return name


def read_request(body: Json, api: Api | None, choice: Choice, context: Context, under: str = "request") -> Conversation:
    conversation = read_body(body, api or api_of(body, choice.model.family if choice.model else ""), under=under)
    return _within_limits(conversation, context)


def read_messages(
    messages: list[Message], tools: list[Json] | None, tool_choice: ToolChoice | None, context: Context
) -> Conversation:
    return _within_limits(read_strictly(messages, tools, tool_choice), context)


def check_special_tokens(conversation: Conversation, tokenizer: Tokenizer, special_tokens: SpecialTokens) -> None:
    """A chat's format decides what special tokens in its text mean, so only "reject" has any say."""
    if special_tokens != "reject":
        return
    places = [("The system prompt", conversation.system)]
    places += [(f"`messages[{index}]`", message.texts()) for index, message in enumerate(conversation.messages)]
    for place, texts in places:
        try:
            for text in texts:
                tokenizer.count(text, special_tokens="reject")
        except SpecialTokenError as error:
            raise SpecialTokenError(f"{place}: {error}") from None


def tool_counts(conversation: Conversation, tally: Tally, choice: Choice) -> list[ToolCount]:
    count = text_counter(choice)
    return [ToolCount(tool.name, count(text)) for tool, text in zip(conversation.tools, tally.tool_texts, strict=True)]


def fits(conversation: Conversation, tally: Tally, choice: Choice, output_tokens: int) -> bool | None:
    """Whether the model takes the request, with as much output as is expected or as the request allows."""
    if tally.is_refused:
        return False
    if choice.model is None:
        return None
    if conversation.api == "openai-embeddings":  # Each input has the window to itself.
        return choice.model.fits(max(tally.parts.messages))
    return choice.model.fits(tally.parts.total(), max(output_tokens, conversation.max_output_tokens or 0))


def _within_limits(conversation: Conversation, context: Context) -> Conversation:
    pieces, limit = conversation.pieces(), context.settings.max_texts
    if pieces > limit:
        raise over_limit("The number of messages, parts, calls and tools", pieces, "max_texts", limit)
    return conversation
