"""Where a request's tokens go, and every reason to doubt their sum."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tokenyard.chat.conversation import Call, Conversation, Document, Image, Result, Thinking

Count = Callable[[str], int]
Kind = Literal["text", "joined text", "thinking", "schema", "tools", "calls", "media"]

_FRAME_AT_MOST = 6


class Parts(Struct):
    """They sum to `count`."""

    system: Annotated[int, Meta(description="The system prompt, even where it is sent as the first message.")]
    tools: Annotated[int, Meta(description="The tools' definitions, and the provider's prompt about using them.")]
    schema: Annotated[int, Meta(description="The schema that the answer must follow.")]
    framing: Annotated[int, Meta(description="What the provider puts around the messages, and before the answer.")]
    messages: Annotated[list[int], Meta(description="Each message, or each input to embed, in the order sent.")]

    def total(self) -> int:
        return self.system + self.tools + self.schema + self.framing + sum(self.messages)


class Tally:
    """A counter fills one in."""

    def __init__(self, conversation: Conversation, rule: str) -> None:
        self.parts = Parts(0, 0, 0, 0, [0] * len(conversation.messages))
        self.rule = rule
        """Names the way of counting, under which its accuracy is recorded."""
        self.kind = kind_of(conversation)
        self.tool_texts: list[str] = []
        """Each tool as the model sees it."""
        self.fixed_tokens = 0
        """With a stand-in: the tokens that are the same whichever tokenizer counts, such as the frame's."""
        self.uncounted = list(conversation.uncounted)
        self.doubts: list[str] = []
        self.is_measured = True
        """Whether recordings of this rule say anything about this request."""
        self.is_published = False
        """Whether the model's maker publishes the way of counting, so that no recordings are needed."""
        self.is_refused = False
        """Whether the provider would refuse the request, whatever its size."""

    def doubt(self, reason: str, *, is_measured: bool = True) -> None:
        if reason not in self.doubts:
            self.doubts.append(reason)
        self.is_measured &= is_measured

    def doubt_if_borrowed(self, family: str, relative: str | None) -> None:
        if relative:
            self.doubt(f"{family} is not in our table, so it is framed as {relative}.", is_measured=False)

    def text_tokens(self) -> int:
        """The system prompt and the messages, without what the provider may add."""
        return max(0, self.parts.system + sum(self.parts.messages) - _FRAME_AT_MOST * (len(self.parts.messages) + 1))

    def share(self, tokens: int, texts: Sequence[tuple[int, str]]) -> None:
        """Divides the tokens of texts that were counted together among their messages, by length."""
        length = sum(len(text) + 1 for _, text in texts)
        for index, text in texts:
            part = tokens * (len(text) + 1) // length
            self.parts.messages[index] += part
            tokens, length = tokens - part, length - len(text) - 1


def kind_of(conversation: Conversation) -> Kind:
    """The least certain thing that a request holds."""
    blocks = set(map(type, conversation.blocks()))
    if Image in blocks or Document in blocks:
        return "media"
    if Call in blocks or Result in blocks:
        return "calls"
    if conversation.tools:
        return "tools"
    if conversation.output_schema:
        return "schema"
    if Thinking in blocks or conversation.thinking == "adaptive" or conversation.has_task_budget:
        return "thinking"
    is_joined = len(conversation.system) > 1 or any(len(message.blocks) != 1 for message in conversation.messages)
    return "joined text" if is_joined else "text"
