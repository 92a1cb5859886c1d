"""Reads the body of each API into a `Conversation`."""

from collections.abc import Callable, Iterator

from tokenyard.chat.conversation import Api, Conversation, Json, objects_in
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


def model_in(body: Json | None) -> str | None:
    """The model that a body names. Gemini's name one only inside the wrapper of `countTokens`."""
    if body is None:
        return None
    wrapper = gemini.wrapper_in(body)
    name = (body[wrapper] if wrapper else body).get("model")
    if not isinstance(name, str | None):
        raise InvalidRequestError("The body's `model` is not a string. Give the model's name.")
    return name


def body_with_only(conversation: Conversation, kept: list[int]) -> Json:
    """The body as it was sent, with only the messages at these indices."""
    body, field = conversation.body, conversation.messages_field
    wrapper = gemini.wrapper_in(body) if conversation.api == "gemini" else None
    owner: Json = body[wrapper] if wrapper else body
    trimmed = owner | {field: [owner[field][index] for index in kept]}
    return body | {wrapper: trimmed} if wrapper else trimmed


def api_of(body: Json, family: str) -> Api:
    """Tells the API from the body's shape, and where that could be either, from the model's family."""
    if "contents" in body or gemini.wrapper_in(body):
        return "gemini"
    if "messages" in body:
        return next(_signs_of_chat_api(body), "anthropic-messages" if family.startswith("claude") else "openai-chat")
    # The Responses API's `prompt` is an object. The older Completions API's is text.
    if not (body.keys() & {"input", "previous_response_id", "conversation"} or isinstance(body.get("prompt"), dict)):
        raise InvalidRequestError(
            "`request` has no `messages`, `input` or `contents`. Give the body of a request to OpenAI's Chat "
            "Completions, Responses or embeddings, Anthropic's Messages, or Gemini's generateContent. "
            "Give a bare prompt as `text`."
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
    for tool in objects_in(body.get("tools")):
        yield "anthropic-messages" if "name" in tool and "parameters" not in tool else "openai-chat"
    messages = objects_in(body["messages"])
    for message in messages:
        if message.get("role") in ("tool", "function", "developer") or "tool_calls" in message or "name" in message:
            yield "openai-chat"
        for part in objects_in(message.get("content")):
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
