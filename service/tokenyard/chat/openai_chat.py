"""A chat's tokens as OpenAI's API frames it. The figures come from the counts that the API reports."""

import re
from collections.abc import Callable

from tokenyard.chat.messages import Chat, Message, NamedToolChoice, ToolChoice
from tokenyard.chat.tool_text import tool_text
from tokenyard.errors import InvalidRequestError
from tokenyard.store import quoted

Count = Callable[[str], int]

ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_PER_MESSAGE = 3
_PER_NAME = 1
_PER_CALL = 3
_PER_RESULT = -2
_REPLY = 3
_TOOLS = 9
_TOOLS_BESIDE_SYSTEM_MESSAGE = 5
_NAMED_CHOICE = 4
# OpenAI's cookbook gives the framing of these, and of no later model.
_PUBLISHED = re.compile(r"gpt-3\.5-turbo(-0613|-1106|-16k)?|gpt-4(-32k|-turbo)?|gpt-4o(-mini|-2024-05-13)?")


def has_published_framing(family: str) -> bool:
    return bool(_PUBLISHED.fullmatch(family))


def count_framed(chat: Chat, count: Count) -> int:
    """All but the images."""
    # The tools join the first system message, after a newline, or else make one of their own.
    systems = (message for message in chat.messages if message.role in ("system", "developer"))
    host = next(systems, None) if chat.definitions else None
    called = {call.id: call.call.name for message in chat.messages for call in message.tool_calls or () if call.id}
    # Counted once each: many results may answer one call.
    name_tokens = {call_id: count(name) + _PER_NAME for call_id, name in called.items()}

    total = _REPLY + _choice_tokens(chat.tool_choice, count)
    for index, message in enumerate(chat.messages):
        if message.role not in ROLES:
            raise InvalidRequestError(f"`messages[{index}].role` is {quoted(message.role)}. Use {', '.join(ROLES)}.")
        total += _message_tokens(message, "\n" if message is host else "", count)
        if message.tool_call_id and not message.name:
            total += name_tokens.get(message.tool_call_id, 0)
    if chat.definitions:
        total += count(tool_text(chat.definitions)) + (_TOOLS_BESIDE_SYSTEM_MESSAGE if host else _TOOLS)
    return total


def framing_doubts(chat: Chat) -> list[str]:
    """What in a chat OpenAI has published no count for, whatever the model."""
    doubts = []
    messages = chat.messages
    has_results = any(message.role in ("tool", "function") for message in messages)
    if chat.definitions or chat.tool_choice not in (None, "auto") or has_results or any(m.calls for m in messages):
        doubts.append("OpenAI does not publish how it counts tools, so the count may be a few tokens off.")
    if any(len(message.texts) > 1 for message in messages):
        doubts.append("OpenAI does not publish how it joins a message's text parts, so each is counted alone.")
    if any(message.reasoning or message.reasoning_content for message in messages):
        doubts.append("Reasoning in `messages` is left out, as OpenAI's chat API does not take it.")
    return doubts


def _message_tokens(message: Message, ending: str, count: Count) -> int:
    *first_texts, last_text = message.texts or [""]
    total = _PER_MESSAGE + count(message.role) + sum(map(count, first_texts)) + count(last_text + ending)
    if message.name:
        total += count(message.name) + _PER_NAME
    if message.role in ("tool", "function"):
        total += _PER_RESULT
    return total + sum(count(call.name) + count(call.text) + _PER_CALL for call in message.calls)


def _choice_tokens(choice: ToolChoice | None, count: Count) -> int:
    if isinstance(choice, NamedToolChoice) and (tool := choice.function or choice.custom):
        return count(tool.name) + _NAMED_CHOICE
    return 1 if choice == "none" else 0
