"""The body of Gemini's `generateContent`, as sent to the Gemini API or to Vertex AI."""

import re
from functools import lru_cache
from typing import Any, Self

from tokenyard.chat.conversation import (
    Block,
    Call,
    Conversation,
    Document,
    Image,
    Json,
    Message,
    OutputSchema,
    Result,
    Tool,
    compact_json,
)
from tokenyard.chat.readers.media import image_size, text_in
from tokenyard.chat.readers.node import MalformedError, Node, fields

READ = fields("model contents systemInstruction tools toolConfig generationConfig serviceTier")
PASSED_OVER = fields("safetySettings labels modelArmorConfig store cacheControl")
CONFIG_FIELDS = fields(
    "responseSchema responseJsonSchema maxOutputTokens mediaResolution "
    "audioTimestamp audioTranscriptionConfig candidateCount enableAffectiveDialog enableEnhancedCivicAnswers "
    "frequencyPenalty imageConfig logprobs modelConfig modelSelectionConfig presencePenalty responseLogprobs "
    "responseMimeType responseModalities routingConfig seed speechConfig stopSequences temperature thinkingConfig "
    "topK topP"
)
CONTENT_FIELDS = fields("role parts")
PART_FIELDS = fields("text thought inlineData functionCall functionResponse mediaResolution partMetadata")
CALL_FIELDS = fields("id name args willContinue")
RESULT_FIELDS = fields("id name response scheduling willContinue")
DECLARATION_FIELDS = fields("name description parameters parametersJsonSchema response responseJsonSchema behavior")
_BODY_FIELDS = READ | PASSED_OVER
_SYSTEM_PART_FIELDS = fields("text thought")
_TOOL_FIELDS = fields("functionDeclarations")
_KINDS_OF_PART = ("text", "inlineData", "functionCall", "functionResponse")
_ROLES = {"user": "user", "function": "user", "tool": "user", "model": "assistant"}
_WRAPPERS = ("generateContentRequest", "generate_content_request")
_LONGEST_FIELD = 40


class ProtoNode(Node):
    """Protobuf's JSON lets a field be spelt in snake case, and lets one object stand for a list of one."""

    __slots__ = ("_spellings",)

    def __init__(self, value: Any, path: str, uncounted: list[str]) -> None:
        super().__init__(value, path, uncounted)
        self._spellings = {_camel_case(key): key for key in value if "_" in key and len(key) <= _LONGEST_FIELD}
        if self._spellings:
            renamed = {written: key for key, written in self._spellings.items()}
            self.value = {renamed.get(key, key): each for key, each in value.items()}
            for key, written in self._spellings.items():
                if key != written and key in value:
                    raise MalformedError(self.path_of(key), f"is given as `{key}` too. Give only one of them.")

    def path_of(self, key: str) -> str:
        return super().path_of(self._spellings.get(key, key))

    def children(self, key: str) -> list[Self]:
        return [self.need_child(key)] if isinstance(self.value.get(key), dict) else super().children(key)

    def need_children(self, key: str) -> list[Self]:
        return self.children(key) if isinstance(self.value.get(key), dict) else super().need_children(key)


@lru_cache(256)
def _camel_case(key: str) -> str:
    return re.sub(r"_([a-z])", lambda found: found[1].upper(), key)


def wrapper_in(body: Json) -> str | None:
    """The field in which `countTokens` takes a whole request, as this body spells it."""
    return next((key for key in _WRAPPERS if isinstance(body.get(key), dict)), None)


def read(given: Node, conversation: Conversation) -> None:
    body = ProtoNode(given.value, given.path, conversation.uncounted)
    if wrapped := body.child("generateContentRequest"):  # As `countTokens` takes it, ignoring all else.
        body = wrapped
        conversation.model = body.get("model", str)
    body.expect_only(_BODY_FIELDS)
    detail = "auto"
    if config := body.child("generationConfig"):
        config.expect_only(CONFIG_FIELDS)
        detail = _detail(config.get("mediaResolution", str)) or detail
        if openapi := config.get("responseSchema", dict):
            conversation.output_schema = OutputSchema(openapi, is_openapi=True)
        elif schema := config.get("responseJsonSchema", dict):
            conversation.output_schema = OutputSchema(schema)
        conversation.max_output_tokens = config.limit("maxOutputTokens")

    if system := body.child("systemInstruction"):
        system.expect_only(CONTENT_FIELDS)
        for part in system.children("parts"):
            part.expect_only(_SYSTEM_PART_FIELDS)
            conversation.system.append(part.get("text", str) or "")
    for content in body.need_children("contents"):
        content.expect_only(CONTENT_FIELDS)
        role = _ROLES[content.choice("role", _ROLES)] if content.get("role", str) else "user"
        blocks = (_part(part, detail) for part in content.children("parts"))
        conversation.messages.append(Message(role, [block for block in blocks if block is not None]))
    for tool in body.children("tools"):
        tool.expect_only(_TOOL_FIELDS)
        conversation.tools += map(_declaration, tool.children("functionDeclarations"))
    if (tool_config := body.child("toolConfig")) and (calling := tool_config.child("functionCallingConfig")):
        mode = (calling.get("mode", str) or "").upper()
        conversation.tool_choice = "required" if mode == "ANY" else "none" if mode == "NONE" else "auto"
    conversation.service_tier = (body.get("serviceTier", str) or "").lower() or None


def _declaration(function: Node) -> Tool:
    function.expect_only(DECLARATION_FIELDS)
    openapi = function.get("parameters", dict)
    returns = function.get("response", dict) or function.get("responseJsonSchema", dict)
    return Tool(
        function.need("name", str),
        function.get("description", str) or "",
        openapi or function.get("parametersJsonSchema", dict) or {},
        compact_json(returns) if returns else "",
        is_openapi=bool(openapi),
    )


def _part(part: Node, detail: str) -> Block | None:
    part.expect_only(PART_FIELDS)
    given = [key for key in _KINDS_OF_PART if part.value.get(key)]
    if len(given) > 1:
        raise MalformedError(part.path, f"has both `{given[0]}` and `{given[1]}`. Give each in a part of its own.")
    if call := part.child("functionCall"):
        call.expect_only(CALL_FIELDS)
        return Call(call.get("id", str) or "", call.need("name", str), call.get("args", dict) or {})
    if result := part.child("functionResponse"):
        result.expect_only(RESULT_FIELDS)
        return Result(result.get("id", str), result.need("name", str), result.get("response", dict) or {})
    if file := part.child("inlineData"):
        media_type, data = file.need("mimeType", str), file.need("data", str)
        if media_type.startswith("image/"):
            if resolution := part.child("mediaResolution"):
                detail = _detail(resolution.get("level", str)) or detail
            return Image(part.path, image_size(data), detail)
        if (text := text_in(media_type, data)) is not None:
            return Document(text)
        part.leave_uncounted()
    if part.get("thought", bool):
        part.leave_uncounted()  # Its text is a summary. What is billed is the reasoning that the signature holds.
        return None
    return part.get("text", str)


def _detail(resolution: str | None) -> str | None:
    return resolution and resolution.lower().removeprefix("media_resolution_")
