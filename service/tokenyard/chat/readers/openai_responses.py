"""The body of OpenAI's Responses API."""

from tokenyard.chat.conversation import Call, Conversation, Message
from tokenyard.chat.readers.node import Node, fields
from tokenyard.chat.readers.openai_parts import (
    as_result,
    read_content,
    read_function,
    read_output_schema,
    read_tool_choice,
)

READ = fields("model input instructions tools tool_choice parallel_tool_calls text max_output_tokens service_tier")
PASSED_OVER = fields(
    "access_programs background background_options context_management image include max_tool_calls metadata "
    "moderation prompt_cache_key prompt_cache_options prompt_cache_retention reasoning "
    "safety_identifier storage_routing store stream stream_options temperature top_logprobs top_p truncation user"
)
MESSAGE_FIELDS = fields("type role content id status phase")
CALL_FIELDS = fields("type call_id name arguments input id status async caller namespace parsed_arguments")
RESULT_FIELDS = fields("type call_id output name id status caller namespace")
TEXT_FIELDS = fields("format verbosity")
_BODY_FIELDS = READ | PASSED_OVER
_ROLES = ("user", "assistant", "system", "developer")


def read(body: Node, conversation: Conversation) -> None:
    body.expect_only(_BODY_FIELDS)
    if instructions := body.get("instructions", str):
        conversation.system = [instructions]
    _read_tools(body, conversation)
    given = body.value.get("input")
    if isinstance(given, str):
        conversation.messages = [Message("user", [given])]
    else:
        # A stored prompt or conversation may be all the input that there is.
        items = body.children("input") if conversation.uncounted else body.need_children("input")
        conversation.messages = [_item(item, conversation) for item in items]
    read_tool_choice(body, "tool_choice", conversation)
    conversation.allows_parallel_calls = body.get("parallel_tool_calls", bool) is not False
    if text := body.child("text"):
        text.expect_only(TEXT_FIELDS)
        conversation.output_schema = read_output_schema(text.child("format"))
    conversation.max_output_tokens = body.limit("max_output_tokens")
    conversation.service_tier = body.get("service_tier", str)


def _read_tools(owner: Node, conversation: Conversation) -> None:
    for tool in owner.children("tools"):
        if tool.need("type", str) in ("function", "custom"):
            conversation.tools.append(read_function(tool))
        else:
            tool.leave_uncounted()


def _item(item: Node, conversation: Conversation) -> Message:
    is_reference = "id" in item.value and "role" not in item.value
    match item.get("type", str) or ("item_reference" if is_reference else "message"):
        case "message":
            item.expect_only(MESSAGE_FIELDS)
            return Message(item.choice("role", _ROLES), read_content(item, "content"))
        case "function_call" | "custom_tool_call" as kind:
            item.expect_only(CALL_FIELDS)
            arguments = item.need("arguments" if kind == "function_call" else "input", str)
            call = Call(item.need("call_id", str), item.need("name", str), arguments, bool(item.get("id", str)))
            return Message("assistant", [call])
        case "function_call_output" | "custom_tool_call_output":
            item.expect_only(RESULT_FIELDS)
            return Message("tool", as_result(read_content(item, "output"), item.get("call_id", str), None))
        case "additional_tools":
            _read_tools(item, conversation)
            item.leave_uncounted()  # Its tools are counted, but not the prompt that introduces them.
            return Message("developer", [])
    item.leave_uncounted()
    return Message("", [], call_id=item.get("call_id", str))
