"""An open model's prompt: its chat template, given the messages as vLLM gives them to transformers."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import msgspec
from jinja2 import nodes

from tokenyard.chat import sandbox
from tokenyard.chat.messages import Chat, Message, ToolCall
from tokenyard.errors import ChatTemplateError, InvalidRequestError, LimitError
from tokenyard.store import Loaded

_END_MARK = "TOKENYARD_END_OF_MESSAGE"


class _Compiled:
    def __init__(self, source: str) -> None:
        self.template = sandbox.compile_template(source)
        self.takes_parts = any(_is_content(loop.iter) for loop in sandbox.parse(source).find_all(nodes.For))


_compile = lru_cache(maxsize=256)(_Compiled)


def render_chat(
    loaded: Loaded,
    chat: Chat,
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
    messages = [_message(message, index, compiled.takes_parts) for index, message in enumerate(chat.messages)]
    if continue_final_message:
        _mark_end(messages[-1])
    given = {
        **(loaded.chat_template.variables if loaded.chat_template else {}),
        "documents": None,
        **(variables or {}),
        "messages": messages,
        "tools": chat.tools or None,
        "add_generation_prompt": add_generation_prompt,
    }
    with _blaming_template(loaded):
        prompt = sandbox.render(compiled.template, given, max_chars)
    return _cut_at_end_mark(prompt) if continue_final_message else prompt


def ignored_fields(loaded: Loaded, chat: Chat) -> list[str]:
    """The chat's tool fields that the template never mentions, and so leaves out of the prompt."""
    given = {"tools": bool(chat.tools), "tool_calls": any(message.calls for message in chat.messages)}
    source = _source(loaded, chat)
    return [field for field, is_given in given.items() if is_given and field not in source]


def _source(loaded: Loaded, chat: Chat) -> str:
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


def _message(message: Message, index: int, takes_parts: bool) -> dict[str, Any]:
    as_parts = takes_parts and isinstance(message.content, list)
    texts = message.texts
    reasoning = message.reasoning or message.reasoning_content
    calls = [
        *(message.tool_calls or ()),
        *([ToolCall(function=message.function_call)] if message.function_call else []),
    ]
    fields = {
        "role": message.role,
        "content": [{"type": "text", "text": text} for text in texts] if as_parts else "\n".join(texts),
        "name": message.name,
        "tool_calls": [_tool_call(call, index) for call in calls] or None,
        "tool_call_id": message.tool_call_id,
        # Templates disagree on its name.
        **dict.fromkeys(("reasoning", "reasoning_content", "thinking"), reasoning),
    }
    return {name: value for name, value in fields.items() if value is not None}


def _tool_call(tool_call: ToolCall, index: int) -> dict[str, Any]:
    """Templates expect the arguments as an object, where OpenAI's shape has them as JSON text."""
    call = tool_call.call
    try:
        arguments = call.text if tool_call.custom else msgspec.json.decode(call.text or "{}")
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidRequestError(
            f"The `arguments` of a tool call in `messages[{index}]` must be JSON: {error}."
        ) from None
    named = {"id": tool_call.id} if tool_call.id else {}
    return {**named, "type": "function", "function": {"name": call.name, "arguments": arguments}}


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
