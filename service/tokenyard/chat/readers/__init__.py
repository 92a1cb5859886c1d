"""Reads the body of each API into a `Conversation`."""

from collections.abc import Callable, Iterator
from typing import Any

from tokenyard.chat.conversation import Api, Conversation, Json
from tokenyard.chat.readers import anthropic, gemini, openai_chat, openai_embeddings, openai_responses
from tokenyard.chat.readers.node import MalformedError, Node
from tokenyard.errors import InvalidRequestError

_READERS: dict[Api, Callable[[Node, Conversation], None]] = {
    "openai-chat": openai_chat.read,
    "openai-responses": openai_responses.read,
    "openai-embeddings": openai_embeddings.read,
    "anthropic-messages": anthropic.read,
    "gemini": gemini.read,
}
_OPENAI_CHAT = openai_chat.READ | openai_chat.PASSED_OVER
_ANTHROPIC = anthropic.READ | anthropic.PASSED_OVER
_RESPONSES = openai_responses.READ | openai_responses.PASSED_OVER | {"previous_response_id", "conversation", "prompt"}
_EMBEDDINGS = openai_embeddings.READ | openai_embeddings.PASSED_OVER
_ANTHROPIC_PARTS = ("image", "document", "tool_use", "tool_result", "redacted_thinking", "server_tool_use")
_OPENAI_PARTS = ("image_url", "input_audio", "file", "refusal")

PROVIDER_FIELDS = _OPENAI_CHAT | _ANTHROPIC | _RESPONSES | _EMBEDDINGS | gemini.READ | gemini.PASSED_OVER


def read_body(body: Json, api: Api, *, under: str = "") -> Conversation:
    """`under` is the field that holds the body, which errors put before their paths."""
    conversation = Conversation(api=api, body=body)
    try:
        node = Node(body, "", conversation.uncounted)
        conversation.model = node.get("model", str)
        _READERS[api](node, conversation)
    except MalformedError as error:
        path = f"{under}.{error.path}" if under else error.path
        raise MalformedError(path, f"{error.fault} The body was read as {api}.") from None
    return conversation


def api_of(body: Json, family: str) -> Api:
    """Tells the API from the body's shape, and where that could be either, from the model's family."""
    if "contents" in body or "generateContentRequest" in body:
        return "gemini"
    if "messages" in body:
        return next(_signs_of_chat_api(body), "anthropic-messages" if family.startswith("claude") else "openai-chat")
    if not body.keys() & {"input", "previous_response_id", "conversation", "prompt"}:
        raise InvalidRequestError(
            "`request` has no `messages`, `input` or `contents`. Give the body of a request to OpenAI's Chat "
            "Completions, Responses or embeddings, Anthropic's Messages, or Gemini's generateContent."
        )
    given = body.get("input")
    is_list_of_texts = isinstance(given, list) and bool(given) and not isinstance(given[0], dict)
    if is_list_of_texts or body.keys() & (_EMBEDDINGS - _RESPONSES):
        return "openai-embeddings"
    return "openai-embeddings" if "embed" in family and body.keys() <= _EMBEDDINGS else "openai-responses"


def _signs_of_chat_api(body: Json) -> Iterator[Api]:
    """The surest first. A setting is a weak sign, since gateways take one API's settings in the other's body."""
    if "system" in body:
        yield "anthropic-messages"
    for tool in _objects_in(body.get("tools")):
        yield "anthropic-messages" if "name" in tool and "parameters" not in tool else "openai-chat"
    messages = list(_objects_in(body["messages"]))
    for message in messages:
        if message.get("role") in ("tool", "function", "developer") or "tool_calls" in message or "name" in message:
            yield "openai-chat"
        for part in _objects_in(message.get("content")):
            if part.get("type") in _ANTHROPIC_PARTS or "signature" in part:
                yield "anthropic-messages"
            elif part.get("type") in _OPENAI_PARTS:
                yield "openai-chat"
    if messages and messages[0].get("role") == "system":
        yield "openai-chat"
    if body.keys() & (_OPENAI_CHAT - _ANTHROPIC):
        yield "openai-chat"
    if body.keys() & (_ANTHROPIC - _OPENAI_CHAT - {"thinking", "cache_control"}):
        yield "anthropic-messages"


def _objects_in(value: Any) -> Iterator[Json]:
    return (each for each in (value if isinstance(value, list) else ()) if isinstance(each, dict))
