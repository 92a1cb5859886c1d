"""An open model's prompt: its chat template, given the messages as vLLM gives them to transformers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from jinja2 import nodes

from tokenyard.chat.conversation import (
    Call,
    Conversation,
    Document,
    Json,
    Message,
    Result,
    Thinking,
    Tool,
    compact_json,
)
from tokenyard.chat.templates import sandbox
from tokenyard.errors import ChatTemplateError, LimitError
from tokenyard.store import Loaded

_END_MARK = "TOKENYARD_END_OF_MESSAGE"


class _Compiled:
    def __init__(self, source: str) -> None:
        self.template = sandbox.compile_template(source)
        self.takes_parts = any(_is_content(loop.iter) for loop in sandbox.parse(source).find_all(nodes.For))


_compile = lru_cache(maxsize=256)(_Compiled)


def render_chat(
    loaded: Loaded,
    chat: Conversation,
    max_chars: int,
    *,
    add_generation_prompt: bool = True,
    continue_final_message: bool = False,
    variables: Mapping[str, Any] | None = None,
) -> str:
    """The prompt, without the chat's images."""
    source = _source(loaded, chat)
    with _blaming_template(loaded):
        compiled = _compile(source)
    messages = list(_messages(chat, compiled.takes_parts))
    if continue_final_message:
        _mark_end(messages[-1])
    given = {
        **(loaded.chat_template.variables if loaded.chat_template else {}),
        "documents": None,
        **(variables or {}),
        "messages": messages,
        "tools": [_tool(tool) for tool in chat.tools] or None,
        "add_generation_prompt": add_generation_prompt,
    }
    with _blaming_template(loaded):
        prompt = sandbox.render(compiled.template, given, max_chars)
    return _cut_at_end_mark(prompt) if continue_final_message else prompt


def ignored_fields(loaded: Loaded, chat: Conversation) -> list[str]:
    """The chat's tool fields that the template never mentions, and so leaves out of the prompt."""
    given = {"tools": bool(chat.tools), "tool_calls": bool(chat.names_of_calls())}
    source = _source(loaded, chat)
    return [field for field, is_given in given.items() if is_given and field not in source]


def _source(loaded: Loaded, chat: Conversation) -> str:
    templates = loaded.chat_template.templates if loaded.chat_template else {}
    source = (templates.get("tool_use") if chat.tools else None) or templates.get("default")
    if source is None:
        raise ChatTemplateError(
            f"{loaded.ref} has no default chat template. Add the model's whole folder, or pull it with `hf:`."
        )
    return source


@contextmanager
def _blaming_template(loaded: Loaded) -> Iterator[None]:
    try:
        yield
    except LimitError:
        raise
    except Exception as error:  # A template is a program, and can fail in any way that Python can.
        cause = str(error) or type(error).__name__
        raise ChatTemplateError(f"The chat template of {loaded.ref} failed on these `messages`: {cause}") from None


def _is_content(node: nodes.Node) -> bool:
    """Whether an expression is a message's content, perhaps filtered or sliced."""
    match node:
        case (
            nodes.Name(name="content") | nodes.Getattr(attr="content") | nodes.Getitem(arg=nodes.Const(value="content"))
        ):
            return True
        case nodes.Filter(node=nodes.Node() as inner) | nodes.Getitem(node=inner, arg=nodes.Slice()):
            return _is_content(inner)
    return False


def tool_as_json(tool: Tool) -> str:
    return compact_json(_tool(tool))


def _tool(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return tool.as_sent or {"type": "function", "function": function}


def _messages(chat: Conversation, takes_parts: bool) -> Iterator[Json]:
    if chat.system:
        yield _message(Message("system", list(chat.system)), takes_parts)
    for message in chat.messages:
        results = [block for block in message.blocks if isinstance(block, Result)]
        for result in results:
            named = {"tool_call_id": result.call_id, "name": result.name}
            role = "function" if message.role == "function" else "tool"
            yield {"role": role, "content": result.text} | {key: each for key, each in named.items() if each}
        if message.role and (not results or any(isinstance(block, str) for block in message.blocks)):
            yield _message(message, takes_parts)


def _message(message: Message, takes_parts: bool) -> Json:
    blocks = message.blocks
    texts = [each if isinstance(each, str) else each.text for each in blocks if isinstance(each, str | Document)]
    reasoning = "\n".join(block.text for block in blocks if isinstance(block, Thinking)) or None
    fields = {
        "role": message.role,
        "content": [{"type": "text", "text": text} for text in texts] if takes_parts else "\n".join(texts),
        "name": message.name,
        "tool_calls": [_tool_call(block) for block in blocks if isinstance(block, Call)] or None,
        # Templates disagree on its name.
        **dict.fromkeys(("reasoning", "reasoning_content", "thinking"), reasoning),
    }
    return {name: value for name, value in fields.items() if value is not None}


def _tool_call(call: Call) -> Json:
    """Templates expect the arguments as an object, where OpenAI's shape has them as JSON text."""
    named = {"id": call.id} if call.id else {}
    return {**named, "type": "function", "function": {"name": call.name, "arguments": call.arguments_object}}


def _mark_end(message: dict[str, Any]) -> None:
    # The space after the mark shows whether the template trims the message.
    if isinstance(message["content"], str):
        message["content"] += f"{_END_MARK} "
    elif message["content"]:
        message["content"][-1]["text"] += f"{_END_MARK} "


def _cut_at_end_mark(prompt: str) -> str:
    before, mark, after = prompt.rpartition(_END_MARK)
    if not mark:
        raise ChatTemplateError("`continue_final_message` is set, but the chat template leaves the last message out.")
    return before if after.startswith(" ") else before.rstrip()
