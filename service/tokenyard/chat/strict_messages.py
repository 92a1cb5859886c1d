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
Ignored = Annotated[Any, Meta(description="Accepted, and adds no tokens.")]
Refused = Annotated[Any, Meta(description="Refused, since its tokens cannot be counted.")]


class Shape(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A misspelt field is refused, since what it held would count as nothing."""


class Cacheable(Shape, kw_only=True):
    cache_control: Ignored = None
    prompt_cache_breakpoint: Ignored = None


class TextPart(Cacheable, tag="text"):
    text: Annotated[str, Meta(description="The text.")]


class InputTextPart(TextPart, tag="input_text"):
    pass


class OutputTextPart(TextPart, tag="output_text"):
    annotations: Ignored = None


class ThinkingPart(Cacheable, tag="thinking"):
    thinking: Annotated[str | None, Meta(description="The model's reasoning.")] = None
    closed: Annotated[bool | None, Meta(description="Whether the reasoning had ended. It adds no tokens.")] = None


class RefusalPart(Cacheable, tag="refusal"):
    refusal: Annotated[str, Meta(description="The words in which the model refused.")]


class Image(Shape):
    url: Annotated[str, Meta(description="A data URL, whose header gives the size. Others are never fetched.")] = ""
    detail: Annotated[
        Literal["auto", "low", "high", "original"] | None,
        Meta(description="How closely the model looks: `auto`, `low`, `high` or `original`."),
    ] = None
    width: Annotated[Pixels | None, Meta(description="In pixels, if `url` does not give the size.")] = None
    height: Annotated[Pixels | None, Meta(description="In pixels, if `url` does not give the size.")] = None


class ImagePart(Cacheable, tag="image_url"):
    image_url: Annotated[Image | str, Meta(description="The image, or just its URL.")]


class AudioPart(Cacheable, tag="input_audio"):
    """Refused: its tokens cannot be counted."""

    input_audio: Refused = None


class FilePart(Cacheable, tag="file"):
    """Refused: its tokens cannot be counted."""

    file: Refused = None


Part = str | TextPart | InputTextPart | OutputTextPart | ThinkingPart | RefusalPart | ImagePart | AudioPart | FilePart


class FunctionCall(Shape):
    name: Annotated[str, Meta(description="The function's name.")]
    arguments: Annotated[str | dict[str, Any] | None, Meta(description="An object, or its JSON text.")] = None
    parsed_arguments: Ignored = None


class CustomCall(Shape):
    name: Annotated[str, Meta(description="The tool's name.")]
    input: Annotated[str, Meta(description="The text that the tool is given.")]


class ToolCall(Shape):
    id: Annotated[str | None, Meta(description="What the result's `tool_call_id` refers to.")] = None
    type: Annotated[Literal["function", "custom"] | None, Meta(description="`function` or `custom`.")] = None
    function: Annotated[FunctionCall | None, Meta(description="A call of a function.")] = None
    custom: Annotated[CustomCall | None, Meta(description="A call of a custom tool, in place of `function`.")] = None
    index: Annotated[int | None, Meta(description="Its place in a streamed answer. It adds no tokens.")] = None

    def __post_init__(self) -> None:
        if (self.function is None) == (self.custom is None):
            raise ValueError("A tool call needs `function` or `custom`")


class Message(Cacheable):
    role: Annotated[str, Meta(description="Such as `system`, `developer`, `user`, `assistant` or `tool`.")]
    content: Annotated[str | list[Part] | None, Meta(description="A text, or a list of parts.")] = None
    name: Annotated[str | None, Meta(description="The speaker's name.")] = None
    tool_calls: Annotated[list[ToolCall] | None, Meta(description="The calls that the assistant made.")] = None
    tool_call_id: Annotated[str | None, Meta(description="The call that this message answers.")] = None
    function_call: Annotated[FunctionCall | None, Meta(description="The older form of a tool call.")] = None
    refusal: Annotated[str | None, Meta(description="The words in which the model refused.")] = None
    reasoning: Annotated[str | None, Meta(description="The model's reasoning.")] = None
    reasoning_content: Annotated[str | None, Meta(description="An older name for `reasoning`.")] = None
    audio: Refused = None
    # An answer carries these, and callers append answers to the chat as they are. The model never sees them.
    annotations: Ignored = None
    parsed: Ignored = None
    provider_specific_fields: Ignored = None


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
    name: Annotated[str, Meta(description="The tool's name.")]


class NamedToolChoice(Shape):
    type: Annotated[
        Literal["function", "custom", "allowed_tools"],
        Meta(description="Which field is given: `function`, `custom` or `allowed_tools`."),
    ] = "function"
    function: Annotated[ToolName | None, Meta(description="The function that the model must call.")] = None
    custom: Annotated[ToolName | None, Meta(description="The custom tool that the model must call.")] = None
    allowed_tools: Annotated[Any, Meta(description="The tools that the model may choose from.")] = None


ToolChoice = Literal["none", "auto", "required"] | NamedToolChoice


def read_strictly(messages: list[Message], tools: list[Json] | None, tool_choice: ToolChoice | None) -> Conversation:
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
