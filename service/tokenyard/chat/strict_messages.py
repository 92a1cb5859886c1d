"""The field `messages`: a chat in OpenAI's shape, which unlike `request` is refused unless we know all of it."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from tokenyard.chat.conversation import Conversation, Json
from tokenyard.chat.conversation import Image as ImageBlock
from tokenyard.chat.readers import read_body
from tokenyard.errors import InvalidRequestError

ASSUMED_IMAGE_SIZE = (1024, 1024)
_MAX_DEPTH = 100

Pixels = Annotated[int, Meta(ge=1, le=1_000_000)]


class Shape(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A misspelt field is refused, since what it held would count as nothing."""


class Cacheable(Shape, kw_only=True):
    cache_control: Any = None
    prompt_cache_breakpoint: Any = None


class TextPart(Cacheable, tag="text"):
    text: str


class InputTextPart(TextPart, tag="input_text"):
    pass


class OutputTextPart(TextPart, tag="output_text"):
    annotations: Any = None


class ThinkingPart(Cacheable, tag="thinking"):
    thinking: str | None = None  # The reader refuses a part without it.
    closed: bool | None = None


class RefusalPart(Cacheable, tag="refusal"):
    refusal: str


class Image(Shape):
    url: Annotated[str, Meta(description="A data URL, whose header gives the size. Others are never fetched.")] = ""
    detail: Literal["auto", "low", "high", "original"] | None = None
    width: Pixels | None = None
    height: Pixels | None = None


class ImagePart(Cacheable, tag="image_url"):
    image_url: Image | str


class AudioPart(Cacheable, tag="input_audio"):
    """Refused: its tokens cannot be counted."""

    input_audio: Any = None


class FilePart(Cacheable, tag="file"):
    """Refused: its tokens cannot be counted."""

    file: Any = None


Part = str | TextPart | InputTextPart | OutputTextPart | ThinkingPart | RefusalPart | ImagePart | AudioPart | FilePart


class FunctionCall(Shape):
    name: str
    arguments: str | dict[str, Any] | None = None
    parsed_arguments: Any = None


class CustomCall(Shape):
    name: str
    input: str


class ToolCall(Shape):
    id: str | None = None
    type: Literal["function", "custom"] | None = None
    function: FunctionCall | None = None
    custom: CustomCall | None = None
    index: int | None = None

    def __post_init__(self) -> None:
        if (self.function is None) == (self.custom is None):
            raise ValueError("A tool call needs `function` or `custom`")


class Message(Cacheable):
    role: str
    content: str | list[Part] | None = None
    name: str | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None
    function_call: FunctionCall | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    audio: Any = None
    # An answer carries these, and callers append answers to the chat as they are. The model never sees them.
    annotations: Any = None
    parsed: Any = None
    provider_specific_fields: Any = None


class Definition(Struct):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    format: dict[str, Any] | None = None


class _Tool(Cacheable):
    type: Literal["function", "custom"] = "function"
    function: Definition | None = None
    custom: Definition | None = None
    defer_loading: bool | None = None


class ToolName(Shape):
    name: str


class NamedToolChoice(Shape):
    type: Literal["function", "custom", "allowed_tools"] = "function"
    function: ToolName | None = None
    custom: ToolName | None = None
    allowed_tools: Any = None


ToolChoice = Literal["none", "auto", "required"] | NamedToolChoice


def read_messages(messages: list[Message], tools: list[Json] | None, tool_choice: ToolChoice | None) -> Conversation:
    if not messages:
        raise InvalidRequestError("`messages` is empty. Give at least one message.")
    for index, message in enumerate(messages):
        _check_countable(message, index)
    _check_depth(tools, "`tools`")
    for index, tool in enumerate(tools or ()):
        _check_tool(tool, index)
    body = {"messages": msgspec.to_builtins(messages), "tools": tools, "tool_choice": msgspec.to_builtins(tool_choice)}
    conversation = read_body(body, "openai-chat")
    for block in conversation.blocks():
        if isinstance(block, ImageBlock) and block.size is None:
            block.size, block.is_size_assumed = ASSUMED_IMAGE_SIZE, True
    return conversation


def _check_countable(message: Message, index: int) -> None:
    way_out = "whose tokens cannot be counted here. Give its text instead, or send the body as `request`."
    if message.audio is not None:
        raise InvalidRequestError(f"`messages[{index}].audio` is audio, {way_out}")
    for call in filter(None, (message.function_call, *(each.function for each in message.tool_calls or ()))):
        _check_depth(call.arguments, f"`arguments` in `messages[{index}]`")
    for position, part in enumerate(message.content if isinstance(message.content, list) else ()):
        if isinstance(part, AudioPart | FilePart):
            kind = "audio (input_audio)" if isinstance(part, AudioPart) else "a file"
            raise InvalidRequestError(f"`messages[{index}].content[{position}]` is {kind}, {way_out}")


def _check_depth(value: Any, name: str) -> None:
    """Free-form JSON is written out by recursion later on."""
    level = [value]
    for _ in range(_MAX_DEPTH):
        containers = [
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        ]
        if not containers:
            return
        level = [member for container in containers for member in container]
    raise InvalidRequestError(f"The JSON of {name} nests more than {_MAX_DEPTH} levels deep. Flatten it.")


def _check_tool(tool: Json, index: int) -> None:
    shape = 'A tool is {"type": "function", "function": {"name": ..., "parameters": ...}}.'
    try:
        typed = msgspec.convert(tool, _Tool)
    except msgspec.ValidationError as error:
        raise InvalidRequestError(f"`tools[{index}]`: {error}. {shape}") from None
    if not (typed.function or typed.custom):
        raise InvalidRequestError(f"`tools[{index}]` has no `function`. {shape}")
