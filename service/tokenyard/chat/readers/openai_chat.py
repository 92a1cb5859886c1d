"""The body of OpenAI's Chat Completions API, with the fields that the common gateways add."""

from tokenyard.chat.conversation import Block, Call, Conversation, Message, Thinking
from tokenyard.chat.readers.node import MalformedError, Node, fields
from tokenyard.chat.readers.openai_parts import (
    CACHE_MARKS,
    as_result,
    read_content,
    read_function,
    read_output_schema,
    read_tool_choice,
)

READ = fields(
    "model messages tools tool_choice functions function_call response_format max_tokens max_completion_tokens "
    "parallel_tool_calls service_tier"
)
PASSED_OVER = fields(
    "audio frequency_penalty logit_bias logprobs metadata modalities moderation n prediction "
    "presence_penalty prompt_cache_key prompt_cache_options prompt_cache_retention reasoning_effort safety_identifier "
    "seed stop store stream stream_options temperature top_logprobs top_p user verbosity top_k min_p repetition_penalty"
)
# An answer carries the last three, and callers append answers to the chat as they are. The model never sees them.
MESSAGE_FIELDS = CACHE_MARKS | fields(
    "role content name refusal tool_calls tool_call_id function_call reasoning reasoning_content "
    "annotations parsed provider_specific_fields"
)
RESULT_FIELDS = MESSAGE_FIELDS - fields("refusal tool_calls function_call reasoning reasoning_content")
CALL_FIELDS = fields("id type index function custom")
TOOL_FIELDS = CACHE_MARKS | fields("type function custom")
_FUNCTION_CALL_FIELDS = fields("name arguments parsed_arguments")
_PLAIN_MESSAGE = fields("role content")
_BODY_FIELDS = READ | PASSED_OVER


def read(body: Node, conversation: Conversation) -> None:
    body.expect_only(_BODY_FIELDS)
    conversation.messages = [_message(message) for message in body.need_children("messages")]
    for tool in body.children("tools"):
        kind = tool.get("type", str) or ("custom" if "custom" in tool.value else "function")
        if kind in ("function", "custom"):
            tool.expect_only(TOOL_FIELDS)
            conversation.tools.append(read_function(tool.need_child(kind)))
            conversation.tools[-1].as_sent = tool.value
        else:
            tool.leave_uncounted()
    for function in body.children("functions"):
        conversation.tools.append(read_function(function))
        conversation.uses_functions = True
    read_tool_choice(body, "function_call", conversation)
    read_tool_choice(body, "tool_choice", conversation)
    conversation.allows_parallel_calls = body.get("parallel_tool_calls", bool) is not False
    conversation.output_schema = read_output_schema(body.child("response_format"))
    conversation.max_output_tokens = body.limit("max_completion_tokens") or body.limit("max_tokens")
    conversation.service_tier = body.get("service_tier", str)


def _message(message: Node) -> Message:
    role, name = message.need("role", str), message.get("name", str)
    is_result = role in ("tool", "function")
    message.expect_only(RESULT_FIELDS if is_result else MESSAGE_FIELDS)
    blocks = read_content(message, "content")
    if is_result:
        return Message(role, as_result(blocks, message.get("tool_call_id", str), name), as_sent=message.value)
    if not _PLAIN_MESSAGE.issuperset(message.value):
        if reasoning := message.get("reasoning", str) or message.get("reasoning_content", str):
            blocks.insert(0, Thinking(reasoning))
        blocks += _after_content(message)
    return Message(role, blocks, name, as_sent=message.value)


def _after_content(message: Node) -> list[Block]:
    blocks: list[Block] = [refusal] if (refusal := message.get("refusal", str)) else []
    for call in message.children("tool_calls"):
        call.expect_only(CALL_FIELDS)
        call_id = call.get("id", str) or ""
        if custom := call.child("custom"):
            blocks.append(Call(call_id, custom.need("name", str), custom.need("input", str)))
        elif function := call.child("function"):
            blocks.append(_call(call_id, function))
        else:
            raise MalformedError(call.path, "has no `function` or `custom`. Give one.")
    if function := message.child("function_call"):
        blocks.append(_call(None, function))
    return blocks


def _call(call_id: str | None, function: Node) -> Call:
    function.expect_only(_FUNCTION_CALL_FIELDS)
    arguments = function.value.get("arguments")
    if not isinstance(arguments, dict):
        arguments = function.get("arguments", str) or ""
    return Call(call_id, function.need("name", str), arguments)
