"""A chat request in OpenAI's shape, with the fields that its SDK and the common gateways add."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from tokenyard.errors import InvalidRequestError

_MAX_DEPTH = 100

Pixels = Annotated[int, Meta(ge=1, le=1_000_000)]


class Shape(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A misspelt field is refused, since what it held would count as nothing."""


class Cacheable(Shape, kw_only=True):
    cache_control: Any = None
    prompt_cache_breakpoint: Any = None


class TextPart(Cacheable, tag="text"):
    text: str


class RefusalPart(Cacheable, tag="refusal"):
    refusal: str


class Image(Shape):
    url: Annotated[str, Meta(description="A data URL, whose header gives the size. Others are never fetched.")] = ""
    detail: Literal["auto", "low", "high", "original"] | None = None
    width: Pixels | None = None
    height: Pixels | None = None


class ImagePart(Cacheable, tag="image_url"):
    image_url: Image | str

    @property
    def image(self) -> Image:
        return Image(url=self.image_url) if isinstance(self.image_url, str) else self.image_url


class AudioPart(Cacheable, tag="input_audio"):
    """Refused: its tokens cannot be counted."""

    input_audio: Any = None


class FilePart(Cacheable, tag="file"):
    """Refused: its tokens cannot be counted."""

    file: Any = None


class FunctionCall(Shape):
    name: str
    arguments: str | dict[str, Any] | None = None
    parsed_arguments: Any = None

    @property
    def text(self) -> str:
        arguments = self.arguments
        return msgspec.json.encode(arguments).decode() if isinstance(arguments, dict) else arguments or ""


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

    @property
    def call(self) -> FunctionCall:
        if self.custom:
            return FunctionCall(self.custom.name, self.custom.input)
        assert self.function is not None
        return self.function


class Message(Cacheable):
    role: str
    content: str | list[TextPart | RefusalPart | ImagePart | AudioPart | FilePart] | None = None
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

    @property
    def texts(self) -> list[str]:
        texts = [self.content] if isinstance(self.content, str) else []
        for part in self.parts:
            if isinstance(part, TextPart | RefusalPart):
                texts.append(part.text if isinstance(part, TextPart) else part.refusal)
        return [*texts, self.refusal] if self.refusal else texts

    @property
    def parts(self) -> list[TextPart | RefusalPart | ImagePart | AudioPart | FilePart]:
        return self.content if isinstance(self.content, list) else []

    @property
    def calls(self) -> list[FunctionCall]:
        calls = [tool_call.call for tool_call in self.tool_calls or ()]
        return [*calls, self.function_call] if self.function_call else calls


class Definition(Struct):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None
    format: dict[str, Any] | None = None


class _Tool(Cacheable):
    type: Literal["function", "custom"] = "function"
    function: Definition | None = None
    custom: Definition | None = None


class ToolName(Shape):
    name: str


class NamedToolChoice(Shape):
    type: Literal["function", "custom", "allowed_tools"] = "function"
    function: ToolName | None = None
    custom: ToolName | None = None
    allowed_tools: Any = None


ToolChoice = Literal["none", "auto", "required"] | NamedToolChoice


class Chat:
    """A request that has been checked: all of it can be counted, or at least estimated."""

    def __init__(
        self, messages: list[Message], tools: list[dict[str, Any]] | None = None, tool_choice: ToolChoice | None = None
    ) -> None:
        if not messages:
            raise InvalidRequestError("`messages` is empty. Give at least one message.")
        for index, message in enumerate(messages):
            _check_countable(message, index)
        _check_depth(tools, "`tools`")
        self.messages = messages
        # Kept as sent, because templates print them and the order of their keys changes the count.
        self.tools = tools or []
        self.definitions = [_definition(tool, index) for index, tool in enumerate(self.tools)]
        self.tool_choice = tool_choice

    def texts(self) -> list[str]:
        return [text for message in self.messages for text in message.texts]

    def size(self) -> int:
        """Roughly the characters to tokenize: all but the images."""
        calls = (call.text for message in self.messages for call in message.calls)
        names = (f"{message.role}{message.name or ''}" for message in self.messages)
        return sum(map(len, (*self.texts(), *calls, *names))) + len(msgspec.json.encode(self.tools))

    def images(self) -> Iterator[tuple[str, Image]]:
        """Each image, after its place in the request."""
        for index, message in enumerate(self.messages):
            for position, part in enumerate(message.parts):
                if isinstance(part, ImagePart):
                    yield f"messages[{index}].content[{position}]", part.image


def _check_countable(message: Message, index: int) -> None:
    way_out = "whose tokens cannot be counted here. Leave it out, or give its text instead."
    if message.audio is not None:
        raise InvalidRequestError(f"`messages[{index}].audio` is audio, {way_out}")
    for call in message.calls:
        _check_depth(call.arguments, f"`arguments` in `messages[{index}]`")
    for position, part in enumerate(message.parts):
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


def _definition(tool: dict[str, Any], index: int) -> Definition:
    shape = 'A tool is {"type": "function", "function": {"name": ..., "parameters": ...}}.'
    try:
        typed = msgspec.convert(tool, _Tool)
    except msgspec.ValidationError as error:
        raise InvalidRequestError(f"`tools[{index}]`: {error}. {shape}") from None
    definition = typed.function or typed.custom
    if definition is None:
        raise InvalidRequestError(f"`tools[{index}]` has no `function`. {shape}")
    return definition
