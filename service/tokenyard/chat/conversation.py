"""A request to a language model, whichever API it was written for. Readers make one, and counters take one."""

from itertools import takewhile
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokenyard.errors import InvalidRequestError

Api = Literal["openai-chat", "openai-responses", "openai-embeddings", "anthropic-messages", "gemini"]
Json = dict[str, Any]

SYSTEM_ROLES = ("system", "developer")
NESTS_TOO_DEEPLY = "A schema, a call's arguments or a result nests too deeply. Flatten it."
_LONGEST_TOOL_NAME = 256
_decode_object = msgspec.json.Decoder(Json).decode


class Image(Struct):
    path: str
    size: tuple[int, int] | None
    """Width and height in pixels. None for a URL or a file's id."""
    detail: str = "auto"
    is_size_assumed: bool = False


class Document(Struct):
    """A file of plain text."""

    text: str
    title: str = ""
    is_cited: bool = False


class Thinking(Struct):
    """Reasoning from an earlier answer, as far as it is readable."""

    text: str


class Call(Struct):
    id: str | None
    name: str
    arguments: str | Json
    """OpenAI's are JSON text, or any text for a custom tool. The others' are an object."""
    is_stored: bool = False
    """Whether it is an item that OpenAI's Responses API made, sent back with its id."""

    @property
    def arguments_text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else compact_json(self.arguments)

    @property
    def arguments_object(self) -> Json:
        return self.arguments if isinstance(self.arguments, dict) else as_object(self.arguments, "input")


class Result(Struct):
    call_id: str | None
    name: str | None
    """The tool's, where the result itself gives it."""
    content: str | Json
    is_error: bool = False
    parts: list[str] | None = None
    """The texts that `content` runs together, as OpenAI does. A chat template gets them apart."""

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else compact_json(self.content)

    @property
    def content_object(self) -> Json:
        return self.content if isinstance(self.content, dict) else as_object(self.content, "result")

    def tool_name(self, names_of_calls: dict[str | None, str]) -> str:
        """Cut short, since many results could otherwise repeat one call's huge name."""
        return (self.name or names_of_calls.get(self.call_id, ""))[:_LONGEST_TOOL_NAME]


Block = str | Image | Document | Thinking | Call | Result


class Message(Struct):
    """One item of the body's list of messages. An item that cannot be read has no role and no blocks."""

    role: str
    blocks: list[Block]
    name: str | None = None
    call_id: str | None = None
    """For an item that cannot be read: the call that it makes or answers."""
    as_sent: Json | None = None
    """The message itself, if it came in Chat Completions' shape, which is what chat templates are written for."""

    def has_result(self) -> bool:
        return any(isinstance(block, Result) for block in self.blocks)

    def texts(self) -> list[str]:
        """All that can be read in it."""
        return [
            block if isinstance(block, str) else block.arguments_text if isinstance(block, Call) else block.text
            for block in self.blocks
            if not isinstance(block, Image)
        ]


class Tool(Struct):
    name: str
    description: str
    parameters: Json
    examples: str = ""
    """Whatever else the model is shown: example inputs, or a grammar."""
    is_openapi: bool = False
    """Whether `parameters` is in Gemini's subset of OpenAPI, which some hosts bill unlike JSON Schema."""
    as_sent: Json | None = None
    """The entry of `tools`, if it came in Chat Completions' shape."""


class OutputSchema(Struct):
    schema: Json
    name: str = "response"
    description: str = ""
    is_openapi: bool = False


class Conversation(Struct, kw_only=True):
    api: Api
    body: Json = {}
    """As sent, for the settings that only a chat template reads. It may hold more messages than `messages`."""
    model: str | None = None
    system: list[str] = []
    """The system prompt's parts, in an API that keeps it apart from the messages."""
    messages: list[Message] = []
    tools: list[Tool] = []
    tool_choice: Literal["auto", "none", "required"] = "auto"
    chosen_tool: str | None = None
    allows_parallel_calls: bool = True
    uses_functions: bool = False
    """Whether the tools came in `functions`, which Chat Completions had before `tools`."""
    output_schema: OutputSchema | None = None
    thinking: Literal["off", "budgeted", "adaptive"] = "off"
    has_task_budget: bool = False
    max_output_tokens: int | None = None
    service_tier: str | None = None
    embedding_inputs: list[str | int] = []
    """Each a text, or the length of a list of ids."""
    uncounted: list[str] = []
    """The JSON paths of what takes tokens, but cannot be sized offline."""

    @property
    def messages_field(self) -> str:
        """What the body calls its list of messages, or of inputs to embed."""
        if self.api in ("openai-responses", "openai-embeddings"):
            return "input"
        return "contents" if self.api == "gemini" else "messages"

    def blocks(self) -> list[Block]:
        return [block for message in self.messages for block in message.blocks]

    def texts(self) -> list[str]:
        """What people wrote, without tools, calls and results."""
        return [each for each in (*self.system, *self.embedding_inputs, *self.blocks()) if isinstance(each, str)]

    def with_system_apart(self) -> "Conversation":
        """With the system messages at its start moved to `system`. Each leaves an empty message, to keep its index."""
        leading = list(takewhile(lambda message: message.role in SYSTEM_ROLES, self.messages))
        if not leading:
            return self
        texts = [text for message in leading for text in message.texts()]
        emptied = [Message("", [each for each in message.blocks if isinstance(each, Image)]) for message in leading]
        return replace(self, system=self.system + texts, messages=emptied + self.messages[len(leading) :])

    def size(self) -> int:
        """Roughly the characters to count."""
        texts = (text for message in self.messages for text in (message.role, message.name or "", *message.texts()))
        inputs = (each for each in self.embedding_inputs if isinstance(each, str))
        tools = [replace(tool, as_sent=None) for tool in self.tools]
        for_templates = [self.body[key] for key in ("documents", "chat_template_kwargs") if key in self.body]
        definitions = compact_json([tools, self.output_schema, *for_templates])
        return sum(map(len, (*self.system, *inputs, *texts))) + len(definitions)

    def number_of_items(self) -> int:
        """Its messages' blocks, its tools, and its other texts."""
        blocks = sum([len(message.blocks) or 1 for message in self.messages])
        return blocks + len(self.system) + len(self.tools) + len(self.embedding_inputs)

    def names_of_calls(self) -> dict[str | None, str]:
        return {block.id: block.name for block in self.blocks() if isinstance(block, Call)}


def compact_json(value: Any) -> str:
    try:
        return msgspec.json.encode(value).decode()
    except RecursionError:
        raise InvalidRequestError(NESTS_TOO_DEEPLY) from None


def objects_in(value: Any) -> list[Json]:
    """The objects in a field that has not been checked, and may not be a list."""
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def as_object(text: str, key: str) -> Json:
    """The JSON object that a text holds, or else the text under `key`, for an API that takes only objects."""
    if not text:
        return {}
    try:
        return _decode_object(text) if text.lstrip().startswith("{") else {key: text}
    except (msgspec.DecodeError, RecursionError):
        return {key: text}
