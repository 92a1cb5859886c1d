"""A conversation's tokens as OpenAI frames it. The figures come from the counts that its API reports."""

import json
import re

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokenyard.chat.conversation import (
    SYSTEM_ROLES,
    Call,
    Conversation,
    Document,
    Image,
    Message,
    OutputSchema,
    Result,
    compact_json,
)
from tokenyard.chat.counters.families import Families
from tokenyard.chat.counters.images import add_openai_image
from tokenyard.chat.counters.schemas import without
from tokenyard.chat.counters.typescript import CONSTRAINTS, EarlyTypeScript, TypeScript
from tokenyard.chat.tally import Count, Tally


class Calls(Struct, frozen=True):
    """How one API frames calls and results. The numbers are the tokens beside the names and the contents."""

    call: int
    result: int
    result_author: str
    parallel: int | None
    """For the one call to `multi_tool_use.parallel` that stands for several, where the API makes one."""
    joins_results: bool = False
    """Whether the results of such a call are one JSON list."""
    compacts_arguments: bool = False
    stored_call: int = 0


class Format(Struct, frozen=True, kw_only=True):
    rule: str
    reply: int
    """The start of the answer, which is billed as input."""
    assistant_message: int = 0
    tools_heading: str = "# Tools\n\n## functions\n\nnamespace functions {\n\n"
    tools_are_own_message: bool = False
    typescript: type[TypeScript] = TypeScript
    chat_tools: int
    """What having tools adds on Chat Completions."""
    chat_calls: Calls
    reply_names_schema: bool = True
    responses_schema: int = 1
    responses_tools: int
    responses_forced_call: int = 0
    responses_serial_calls: int = 0
    """What forbidding parallel calls adds."""
    responses_calls: Calls


_GPT_4 = Format(
    rule="gpt-4",
    reply=3,
    chat_tools=-1,
    chat_calls=Calls(6, 3, "{}", parallel=20, joins_results=True, compacts_arguments=True),
    responses_tools=-3,
    responses_forced_call=8,
    responses_calls=Calls(3, 3, "functions.{}", parallel=None, stored_call=3),
)
_O_SERIES = replace(_GPT_4, rule="o-series", reply=2, chat_tools=0, responses_tools=-2, responses_forced_call=0)
_GPT_5 = Format(
    rule="gpt-5",
    reply=2,
    assistant_message=2,
    tools_heading="# Tools\n\n### Tool definitions\n",
    tools_are_own_message=True,
    chat_tools=82,
    chat_calls=Calls(6, 5, "functions.{} to=assistant", parallel=27, joins_results=True, compacts_arguments=True),
    reply_names_schema=False,
    responses_schema=0,
    responses_tools=0,
    responses_serial_calls=78,
    responses_calls=Calls(6, 3, "functions.{} to=assistant", parallel=16, stored_call=3),
)
_GPT_5_4 = replace(_GPT_5, responses_calls=Calls(7, 5, "functions.{} to=assistant", parallel=12))
FORMATS = Families(
    dict.fromkeys(("gpt-3.5", "gpt-4"), replace(_GPT_4, typescript=EarlyTypeScript))
    | dict.fromkeys(("gpt-4-turbo", "gpt-4o", "gpt-4.1", "gpt-4.5"), _GPT_4)
    | dict.fromkeys(("o1", "o3", "o4"), _O_SERIES)
    | dict.fromkeys(("gpt-5", "gpt-5.1", "gpt-5.2"), _GPT_5)
    | dict.fromkeys(("gpt-5.4", "gpt-5.5", "gpt-5.6"), _GPT_5_4)
)

_SINCE_TOOLS = ("1106", "0125")
_UNLIKE_THEIR_VERSION = re.compile(r"o1-(mini|preview)|search|audio|realtime")

_MESSAGE = 3  # The marks before its role, before its content, and at its end.
_SYSTEM_MESSAGE = _MESSAGE + 1
_CONSTRAINT = 2  # Before the name of the schema that an answer must follow.
_FUNCTION_CALL = 7  # Around a `function_call`, which came before `tool_calls`.
_CHOSEN_TOOL, _CHOSEN_FUNCTION = 7, 4
_DOCUMENT = 8
# The answer's grammar enforces these, so the model is not shown them.
_UNSHOWN = frozenset(("$schema", "required", "additionalProperties", "multipleOf", *CONSTRAINTS))


def is_openai(family: str) -> bool:
    return bool(re.match(r"(chat)?gpt-\d|o\d", family))


def tally_openai(conversation: Conversation, family: str, count: Count, *, snapshot: str = "") -> Tally:
    form, relative = FORMATS.find(family)
    tally = Tally(conversation, form.rule)
    tally.doubt_if_borrowed(family, relative)
    if snapshot in _SINCE_TOOLS:
        form = replace(form, typescript=TypeScript)
    if _UNLIKE_THEIR_VERSION.search(family) or snapshot in ("0301", "0314"):
        tally.doubt(f"OpenAI frames {family} in a way of its own, which is not known.", is_measured=False)
    counter = _Counter(conversation, family, form, count, tally)
    counter.add_messages()
    counter.add_definitions()
    return tally


class _Counter:
    def __init__(self, conversation: Conversation, family: str, form: Format, count: Count, tally: Tally) -> None:
        self._conversation, self._family, self._form, self._count = conversation, family, form, count
        self._tally, self._parts = tally, tally.parts
        self._is_chat = conversation.api != "openai-responses"
        self._calls = form.chat_calls if self._is_chat else form.responses_calls
        self._names = conversation.names_of_calls()
        self._authors: dict[str, int] = {}  # Counted once each: many results may answer one call.
        self._system_ending: str | None = None

    def add_messages(self) -> None:
        conversation, parts = self._conversation, self._parts
        parts.framing += self._form.reply
        if conversation.system:
            parts.system = _SYSTEM_MESSAGE + sum(map(self._count, conversation.system))
            self._system_ending = conversation.system[-1]
        for index, message in enumerate(conversation.messages):
            parts.messages[index] = self._message(message)
        if not conversation.system and conversation.messages and conversation.messages[0].role in SYSTEM_ROLES:
            parts.system, parts.messages[0] = parts.messages[0], 0
            texts = [block for block in conversation.messages[0].blocks if isinstance(block, str)]
            self._system_ending = texts[-1] if texts else ""
        if self._tally.kind in ("calls", "media"):
            self._add_calls_and_results()

    def _message(self, message: Message) -> int:
        """All but its calls and results, which are messages of their own to the model."""
        tokens, has_call_or_result = 0, False
        for block in message.blocks:
            if isinstance(block, str):
                tokens += self._count(block)
            elif isinstance(block, (Call, Result)):
                has_call_or_result = True
            elif isinstance(block, Image):
                tokens += add_openai_image(block, self._family, self._tally)
            elif isinstance(block, Document):
                tokens += _DOCUMENT + self._count(block.title) + self._count(block.text)
            else:
                self._tally.doubt("Reasoning in the messages is left out, as OpenAI's APIs do not take it as text.")
        if not message.role or (has_call_or_result and not tokens):
            return 0
        tokens += _MESSAGE + self._author(f"{message.role}:{message.name}" if message.name else message.role)
        return tokens + (self._form.assistant_message if message.role == "assistant" else 0)

    def _add_calls_and_results(self) -> None:
        """Calls that follow one another were made at once, and the results after them answer those."""
        calls: list[tuple[int, Call]] = []
        results: list[tuple[int, Result]] = []
        for index, message in enumerate(self._conversation.messages):
            kinds = set(map(type, message.blocks))
            if Result not in kinds and (results or Call not in kinds):
                self._add_step(calls, results)
                calls, results = [], []
            for block in message.blocks:
                if type(block) is Call:
                    calls.append((index, block))
                elif type(block) is Result:
                    results.append((index, block))
        self._add_step(calls, results)

    def _add_step(self, calls: list[tuple[int, Call]], results: list[tuple[int, Result]]) -> None:
        is_parallel = len(calls) > 1 and self._calls.parallel is not None
        if calls:
            self._add_calls(calls, is_parallel)
        if results:
            self._add_results(results, is_parallel)

    def _add_calls(self, calls: list[tuple[int, Call]], is_parallel: bool) -> None:
        if is_parallel:
            uses = [
                (index, f'{{"recipient_name":"functions.{call.name}","parameters":{self._arguments(call)}}}')
                for index, call in calls
            ]
            tokens = self._count(f'{{"tool_uses":[{",".join(use for _, use in uses)}]}}')
            self._tally.share(tokens + (self._calls.parallel or 0), uses)
            return
        for index, call in calls:
            if call.id is None:
                tokens = _FUNCTION_CALL + self._author(call.name) + self._count(call.arguments_text)
            else:
                tokens = self._calls.call + self._calls.stored_call * (call.is_stored and len(calls) == 1)
                tokens += self._author(f"assistant to=functions.{call.name}") + self._count(self._arguments(call))
            self._parts.messages[index] += tokens

    def _arguments(self, call: Call) -> str:
        if self._calls.compacts_arguments:
            try:
                return msgspec.json.format(call.arguments_text, indent=-1)
            except msgspec.DecodeError:
                pass  # A custom tool's input is any text.
        return call.arguments_text

    def _add_results(self, results: list[tuple[int, Result]], is_parallel: bool) -> None:
        if is_parallel and self._calls.joins_results:
            texts = [(index, _as_json(result.text)) for index, result in results]
            self._tally.share(self._count(f"[{', '.join(text for _, text in texts)}]"), texts)
            return
        for index, result in results:
            author = self._author(self._calls.result_author.format(result.tool_name(self._names)))
            self._parts.messages[index] += self._calls.result + author + self._count(result.text)

    def add_definitions(self) -> None:
        """Tools and the output schema follow the system prompt, in its message or in one of their own."""
        conversation, form, parts = self._conversation, self._form, self._parts
        tools = schema = ""
        if conversation.tools:
            self._tally.tool_texts = list(map(form.typescript().declare, conversation.tools))
            tools = form.tools_heading + "\n\n".join(self._tally.tool_texts) + "\n\n} // namespace functions"
            parts.tools = self._count(tools) + self._tool_use()
        if conversation.output_schema:
            schema = _response_format(conversation.output_schema)
            parts.schema = self._count(schema) + self._schema_use(conversation.output_schema)
            if tools:
                parts.schema += self._joint(tools, schema)
        if not (tools or schema):
            return
        if self._system_ending is not None and not (tools and form.tools_are_own_message):
            parts.framing += self._joint(self._system_ending, tools or schema)
        elif self._is_chat or (tools and form.tools_are_own_message):
            parts.framing += _SYSTEM_MESSAGE

    def _tool_use(self) -> int:
        conversation, form = self._conversation, self._form
        if form.tools_are_own_message and self._is_chat:
            return form.chat_tools - (self._system_ending is not None)
        if form.tools_are_own_message:
            return form.responses_tools + form.responses_serial_calls * (not conversation.allows_parallel_calls)
        tokens = (form.chat_tools if self._is_chat else form.responses_tools) + (conversation.tool_choice == "none")
        if name := conversation.chosen_tool:  # The answer is begun with the tool's name.
            return tokens + self._count(name) + (_CHOSEN_FUNCTION if conversation.uses_functions else _CHOSEN_TOOL)
        is_forced = conversation.tool_choice == "required" and not self._is_chat
        return tokens + form.responses_forced_call * is_forced

    def _schema_use(self, schema: OutputSchema) -> int:
        conversation = self._conversation
        if not self._is_chat:
            return 0 if conversation.tools else self._form.responses_schema
        # Each answer in words is begun with the schema's name. With tools, the next one may be a call instead.
        answers = sum(
            message.role == "assistant" and not any(isinstance(block, Call) for block in message.blocks)
            for message in conversation.messages
        )
        answers += self._form.reply_names_schema and not conversation.tools
        return answers * (_CONSTRAINT + self._count(schema.name))

    def _joint(self, before: str, after: str) -> int:
        """What a blank line between two texts adds. It often shares a token with the first one's ending."""
        before, after = before[-32:], after[:1]
        return self._count(f"{before}\n\n{after}") - self._count(before) - self._count(after)

    def _author(self, text: str) -> int:
        if text not in self._authors:
            self._authors[text] = self._count(text)
        return self._authors[text]


def _as_json(text: str) -> str:
    """A text that is JSON already is written out anew, and any other is quoted."""
    try:
        return msgspec.json.format(text, indent=0)
    except msgspec.DecodeError:
        return json.dumps(text, ensure_ascii=False)


def _response_format(output: OutputSchema) -> str:
    comment = f"// {output.description}\n" if output.description else ""
    return f"# Response Formats\n\n## {output.name}\n\n{comment}{compact_json(without(output.schema, _UNSHOWN))}"
