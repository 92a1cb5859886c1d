"""A conversation's tokens as Anthropic frames it. The figures come from its manual and from the counts it reports."""

import json
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tokenyard.chat.conversation import Block, Call, Conversation, Document, Image, Result, Thinking, Tool
from tokenyard.chat.counters.families import Families
from tokenyard.chat.counters.images import CLAUDE_HIGH_RESOLUTION, CLAUDE_STANDARD, ClaudePatches, add_image
from tokenyard.chat.counters.schemas import spaced_json
from tokenyard.chat.tally import Count, Tally


class Format(Struct, frozen=True, kw_only=True):
    rule: str
    tools: tuple[int, int]
    """The prompt about using tools: when the model may choose, and when it must call one."""
    serial_tools: tuple[int | None, int | None] = (None, None)
    """The same with parallel calls forbidden, where that is known."""
    frame: int = 7
    """Around one message from the user."""
    frame_opens_word: bool = True
    change_of_speaker: int = 3
    system: int = 0
    budgeted_thinking: int = 29
    adaptive_thinking: int = 0
    task_budget: int = 36
    schema: int = 81
    keeps_thinking: bool = False
    """Whether the reasoning of earlier turns stays in the prompt."""
    images: ClaudePatches = CLAUDE_STANDARD


_CLAUDE_3 = Format(rule="claude-3", tools=(313, 315))
_CLAUDE_4 = replace(_CLAUDE_3, serial_tools=(None, 273))
_CLAUDE_4_5 = replace(_CLAUDE_3, tools=(496, 588), serial_tools=(288, 590))
_CLAUDE_4_6 = replace(_CLAUDE_3, tools=(497, 589), serial_tools=(289, 591), system=1, keeps_thinking=True)
_CLAUDE_4_7 = replace(
    _CLAUDE_4_6,
    rule="claude-4.7",
    tools=(675, 804),
    serial_tools=(None, None),
    frame=11,
    change_of_speaker=5,
    schema=119,
    images=CLAUDE_HIGH_RESOLUTION,
)
_CLAUDE_4_8 = replace(_CLAUDE_4_7, tools=(290, 410), frame=6, frame_opens_word=False, change_of_speaker=2)
FORMATS = Families(
    {
        "claude-3-haiku": replace(_CLAUDE_3, tools=(264, 340)),
        "claude-3-sonnet": replace(_CLAUDE_3, tools=(159, 235)),
        "claude-3-opus": replace(_CLAUDE_3, tools=(530, 281)),
        "claude-3-5-haiku": replace(_CLAUDE_3, tools=(264, 355), serial_tools=(266, None)),
        "claude-3-5-sonnet": replace(_CLAUDE_3, tools=(294, 261)),
        "claude-3-7-sonnet": replace(_CLAUDE_3, budgeted_thinking=28),
        "claude-sonnet-4": _CLAUDE_4,
        "claude-opus-4": _CLAUDE_4,
        "claude-opus-4-1": _CLAUDE_4,
        "claude-haiku-4-5": _CLAUDE_4_5,
        "claude-sonnet-4-5": _CLAUDE_4_5,
        "claude-opus-4-5": replace(_CLAUDE_4_5, keeps_thinking=True),
        "claude-sonnet-4-6": _CLAUDE_4_6,
        "claude-opus-4-6": replace(_CLAUDE_4_6, adaptive_thinking=17),
        "claude-opus-4-7": _CLAUDE_4_7,
        "claude-opus-4-8": _CLAUDE_4_8,
        "claude-sonnet-5": replace(_CLAUDE_4_8, tools=(354, 474)),
        "claude-opus-5": replace(_CLAUDE_4_8, tools=(286, 406)),
    }
)

_NAMESPACE = "antml"
_LINE_BREAK = 1
_UNBILLED_AROUND_RESULTS = 3  # Anthropic reports this many fewer than the tags that we write around results.
_DOCUMENT = 38
_DOCUMENT_TITLE = 9
_CITING = 546
_sorted_json = json.JSONEncoder(sort_keys=True).encode


def tally_claude(conversation: Conversation, family: str, count: Count) -> Tally:
    form, relative = FORMATS.find(family)
    tally = Tally(conversation, form.rule)
    tally.doubt_if_borrowed(family, relative)
    _add_preamble(conversation, form, count, tally)
    _add_messages(conversation, form, count, tally)
    return tally


def _add_preamble(conversation: Conversation, form: Format, count: Count, tally: Tally) -> None:
    parts = tally.parts
    if system := "\n".join(conversation.system):
        is_joined = conversation.tools or conversation.output_schema
        parts.system = count(system) + (_LINE_BREAK if is_joined else form.system)
        if system[0].isspace():
            tally.doubt("Anthropic does not publish what becomes of white space before a system prompt.")
    if conversation.tools:
        tally.tool_texts = list(map(_definition, conversation.tools))
        parts.tools = count("\n".join(tally.tool_texts)) + _LINE_BREAK + _prompt_about_tools(conversation, form, tally)
        if conversation.chosen_tool:
            parts.tools += count(f'"{conversation.chosen_tool}">')
    if conversation.output_schema:
        parts.schema = form.schema + count(json.dumps(conversation.output_schema.schema, indent=2))
    thinking = {"off": 0, "budgeted": form.budgeted_thinking, "adaptive": form.adaptive_thinking}
    parts.framing = form.frame + form.task_budget * conversation.has_task_budget
    if conversation.tool_choice != "required":  # A model that must call a tool does not think first.
        parts.framing += thinking[conversation.thinking]


def _prompt_about_tools(conversation: Conversation, form: Format, tally: Tally) -> int:
    must_call = conversation.tool_choice == "required"
    if conversation.allows_parallel_calls:
        return form.tools[must_call]
    if (serial := form.serial_tools[must_call]) is None:
        tally.doubt("What `disable_parallel_tool_use` changes is not known for this model.", is_measured=False)
    return serial or form.tools[must_call]


def _add_messages(conversation: Conversation, form: Format, count: Count, tally: Tally) -> None:
    messages, parts = conversation.messages, tally.parts
    names = conversation.names_of_calls()
    last_question = max(
        (index for index, message in enumerate(messages) if message.role == "user" and not message.has_result()),
        default=0,
    )
    speaker, has_spoken = "user", False
    results: list[tuple[int, Result]] = []
    for index, message in enumerate(messages):
        role = "user" if message.role in ("tool", "function") else message.role
        tokens = _content(message.blocks, form, count, tally, form.keeps_thinking or index > last_question)
        if not role:
            parts.messages[index] = tokens
            continue
        if role != speaker:
            tokens += form.change_of_speaker
            _add_results(results, names, count, tally)
            speaker, results = role, []
        elif has_spoken and not results and not message.has_result():
            tokens += _LINE_BREAK
        results += [(index, block) for block in message.blocks if isinstance(block, Result)]
        if results and any(isinstance(block, str) for block in message.blocks):
            tokens += 2 * form.change_of_speaker - _LINE_BREAK  # Text after results is a turn of its own.
        parts.messages[index], has_spoken = tokens, True
    _add_results(results, names, count, tally)
    if speaker == "assistant":  # The answer has been begun, so its frame is counted already.
        parts.framing -= form.change_of_speaker
    if any(isinstance(block, Document) and block.is_cited for block in conversation.blocks()):
        parts.framing += _CITING


def _content(blocks: list[Block], form: Format, count: Count, tally: Tally, shows_thinking: bool) -> int:
    """All but the results."""
    texts, calls, tokens = [], [], 0
    for block in blocks:
        if isinstance(block, str):
            texts.append(block)
        elif isinstance(block, Call):
            calls.append(_invocation(block))
        elif isinstance(block, Image):
            tokens += add_image(block, form.images, tally)
        elif isinstance(block, Document):
            tokens += _DOCUMENT + count(block.text) + (_DOCUMENT_TITLE + count(block.title) if block.title else 0)
        elif isinstance(block, Thinking) and shows_thinking:
            texts.append(_element("thinking", block.text))
    if calls:
        texts.append("\n\n" * bool(texts) + _element(f"{_NAMESPACE}:function_calls", _lines(calls)))
    return tokens + (count("".join(texts)) if texts else 0)


def _add_results(results: list[tuple[int, Result]], names: dict[str | None, str], count: Count, tally: Tally) -> None:
    texts = []
    for index, result in results:
        text = _element("error", result.text) if result.is_error else result.text
        if len(results) > 1:
            name = _element("name", result.tool_name(names))
            text = _element("result", _lines([name, text if result.is_error else _element("output", text)]))
        texts.append((index, text))
    if texts:
        content = _lines([text for _, text in texts]) if len(texts) > 1 else texts[0][1]
        tally.share(count(_element("function_results", content)) - _UNBILLED_AROUND_RESULTS, texts)


def _definition(tool: Tool) -> str:
    shown = {"description": tool.description, "name": tool.name, "parameters": tool.parameters}
    if not tool.description:
        del shown["description"]
    return _element("function", _sorted_json(shown)) + tool.examples


def _invocation(call: Call) -> str:
    arguments = [
        _element(f"{_NAMESPACE}:parameter", _argument(value), key) for key, value in call.arguments_object.items()
    ]
    return _element(f"{_NAMESPACE}:invoke", _lines(arguments), call.name)


def _argument(value: Any) -> str:
    return value if isinstance(value, str) else spaced_json(value)


def _element(tag: str, content: str, name: str | None = None) -> str:
    return f"<{tag}>{content}</{tag}>" if name is None else f'<{tag} name="{name}">{content}</{tag}>'


def _lines(lines: list[str]) -> str:
    return "\n".join(["", *lines, ""])
