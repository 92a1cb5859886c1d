"""The body of Anthropic's Messages API, as sent to Anthropic, Vertex AI or Bedrock."""

from tokenyard.chat.conversation import (
    Block,
    Call,
    Conversation,
    Document,
    Image,
    Message,
    OutputSchema,
    Result,
    Thinking,
    Tool,
    compact_json,
)
from tokenyard.chat.readers.media import image_size
from tokenyard.chat.readers.node import Node, fields

READ = fields("model messages system tools tool_choice thinking output_config output_format max_tokens speed")
PASSED_OVER = fields(
    "anthropic_beta anthropic_version betas billing_policy cache_control diagnostics fallback_credit_token fallbacks "
    "inference_geo metadata resumption server_timeout_minutes service_tier stop_sequences stream temperature "
    "top_k top_p user_profile_id workspace_id"
)
MESSAGE_FIELDS = fields("role content")
TOOL_FIELDS = fields(
    "type name description input_schema input_examples strict cache_control allowed_callers eager_input_streaming "
    "defer_loading"
)
OUTPUT_FIELDS = fields("format effort task_budget")
BLOCK_FIELDS = {
    kind: fields(f"type cache_control {names}")
    for kind, names in {
        "text": "text citations parsed_output",
        "image": "source",
        "document": "source title context citations",
        "search_result": "source title content citations",
        "thinking": "thinking",
        "tool_use": "id name input caller",
        "tool_result": "tool_use_id content is_error status",
    }.items()
}
_BODY_FIELDS = READ | PASSED_OVER
_ROLES = ("user", "assistant", "system")


def read(body: Node, conversation: Conversation) -> None:
    body.expect_only(_BODY_FIELDS)
    conversation.system = _texts(body, "system")
    for message in body.need_children("messages"):
        message.expect_only(MESSAGE_FIELDS)
        conversation.messages.append(Message(message.choice("role", _ROLES), _blocks(message, "content")))
    conversation.tools = [tool for node in body.children("tools") if (tool := _tool(node))]

    if choice := body.child("tool_choice"):
        kind = choice.choice("type", ("auto", "any", "tool", "none"))
        conversation.tool_choice = "auto" if kind == "auto" else "none" if kind == "none" else "required"
        conversation.chosen_tool = choice.need("name", str) if kind == "tool" else None
        conversation.allows_parallel_calls = not choice.get("disable_parallel_tool_use", bool)
    if (thinking := body.child("thinking")) and (kind := thinking.need("type", str)) != "disabled":
        conversation.thinking = "budgeted" if kind == "enabled" else "adaptive"
        if kind not in ("enabled", "adaptive"):
            thinking.leave_uncounted()
    output_format = body.child("output_format")
    if output := body.child("output_config"):
        output.expect_only(OUTPUT_FIELDS)
        conversation.has_task_budget = output.child("task_budget") is not None
        output_format = output.child("format") or output_format
    if output_format:
        conversation.output_schema = OutputSchema(output_format.need("schema", dict))
    conversation.max_output_tokens = body.limit("max_tokens")
    # Fast mode has prices of its own. `service_tier` only allows or forbids capacity that is paid for apart.
    conversation.service_tier = body.get("speed", str)


def _tool(tool: Node) -> Tool | None:
    # Anthropic defines the tools that have a type, and a deferred tool takes tokens only once it has been found.
    if tool.get("type", str) not in (None, "custom") or tool.get("defer_loading", bool):
        tool.leave_uncounted()
        return None
    tool.expect_only(TOOL_FIELDS)
    examples = tool.get("input_examples", list)
    return Tool(
        tool.need("name", str),
        tool.get("description", str) or "",
        tool.need("input_schema", dict),
        compact_json(examples) if examples else "",
    )


def _blocks(owner: Node, key: str) -> list[Block]:
    return [block for part in owner.content(key) for block in ([part] if isinstance(part, str) else _block(part))]


def _texts(owner: Node, key: str) -> list[str]:
    """For a field in which we can count nothing but text."""
    texts = []
    for part in owner.content(key):
        if isinstance(part, str):
            texts.append(part)
        elif part.need("type", str) == "text":
            part.expect_only(BLOCK_FIELDS["text"])
            texts.append(part.need("text", str))
        else:
            part.leave_uncounted()
    return texts


def _block(block: Node) -> list[Block]:
    kind = block.need("type", str)
    block.expect_only(BLOCK_FIELDS.get(kind) or frozenset(block.value))
    match kind:
        case "text":
            if block.get("citations", list):
                block.leave_uncounted("citations")
            return [block.need("text", str)]
        case "tool_use":
            return [Call(block.need("id", str), block.need("name", str), block.need("input", dict))]
        case "tool_result" if "content[" not in block.path.rpartition(".")[0]:  # Results do not nest.
            inner = _blocks(block, "content")
            text = "\n".join(each for each in inner if isinstance(each, str))
            result = Result(block.need("tool_use_id", str), None, text, bool(block.get("is_error", bool)))
            return [result, *(each for each in inner if not isinstance(each, str))]
        case "thinking":
            return [Thinking(block.need("thinking", str))]
        case "image":
            return [Image(block.path, image_size(block.need_child("source").get("data", str) or ""))]
        case "search_result":
            return [_document(block, "\n".join(_texts(block, "content")), block.need("source", str))]
        case "document":
            source, context = block.need_child("source"), block.get("context", str) or ""
            if source.need("type", str) == "text":
                return [_document(block, source.need("data", str), context)]
            if source.need("type", str) == "content":
                return [_document(block, "\n".join(_texts(source, "content")), context)]
    block.leave_uncounted()
    return []


def _document(block: Node, text: str, context: str) -> Document:
    citations = block.child("citations")
    title = "\n".join(filter(None, (block.get("title", str), context)))
    return Document(text, title, bool(citations and citations.get("enabled", bool)))
