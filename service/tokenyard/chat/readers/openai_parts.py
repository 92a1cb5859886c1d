"""What OpenAI's two chat APIs write alike: the parts of a message, functions and output schemas."""

from tokenyard.chat.conversation import (
    Block,
    Conversation,
    Document,
    Image,
    OutputSchema,
    Result,
    Thinking,
    Tool,
    compact_json,
)
from tokenyard.chat.readers.media import image_size, split_data_url, text_in
from tokenyard.chat.readers.node import MalformedError, Node, fields

# `cache_control` is Anthropic's, and gateways take it in OpenAI's shape too.
CACHE_MARKS = fields("cache_control prompt_cache_breakpoint")
TEXT_FIELDS = CACHE_MARKS | fields("type text refusal thinking closed annotations logprobs parsed")
IMAGE_FIELDS = CACHE_MARKS | fields("type image_url detail file_id")
FILE_FIELDS = CACHE_MARKS | fields("type file file_data filename file_id file_url detail")
FUNCTION_FIELDS = CACHE_MARKS | fields(
    "type name description parameters strict format async allowed_callers defer_loading"
)
SCHEMA_FIELDS = fields("type name description schema strict")


def read_content(node: Node, key: str) -> list[Block]:
    if type(text := node.value.get(key)) is str:
        return [text]
    blocks = (part if isinstance(part, str) else _part(part) for part in node.content(key))
    return [block for block in blocks if block is not None]


def as_result(blocks: list[Block], call_id: str | None, name: str | None) -> list[Block]:
    """A tool's result, followed by any files that came in it."""
    texts, files = [], []
    for block in blocks:
        if isinstance(block, str):
            texts.append(block)
        else:
            files.append(block)
    return [Result(call_id, name, "".join(texts), parts=texts), *files]


def read_function(function: Node) -> Tool:
    function.expect_only(FUNCTION_FIELDS)
    if function.get("defer_loading", bool):
        function.leave_uncounted("defer_loading")
    grammar = function.get("format", dict)
    return Tool(
        function.need("name", str),
        function.get("description", str) or "",
        function.get("parameters", dict) or {},
        compact_json(grammar) if grammar else "",
    )


def read_tool_choice(body: Node, key: str, conversation: Conversation) -> None:
    if isinstance(body.value.get(key), str):
        mode = body.choice(key, ("auto", "none", "required"))
        conversation.tool_choice = "none" if mode == "none" else "required" if mode == "required" else "auto"
    elif (choice := body.child(key)) and (kind := choice.get("type", str) or "function") in ("function", "custom"):
        conversation.tool_choice = "required"
        conversation.chosen_tool = (choice.child(kind) or choice).need("name", str)


def read_output_schema(output_format: Node | None) -> OutputSchema | None:
    if output_format is None:
        return None
    kind = output_format.need("type", str)
    if kind != "json_schema":
        if kind not in ("text", "json_object"):
            output_format.leave_uncounted()
        return None
    described = output_format.child("json_schema") or output_format
    described.expect_only(SCHEMA_FIELDS)
    name, description = described.need("name", str), described.get("description", str) or ""
    return OutputSchema(described.get("schema", dict) or {}, name, description)


def _part(part: Node) -> Block | None:
    match part.need("type", str):
        case "text" | "input_text" | "output_text":
            part.expect_only(TEXT_FIELDS)
            return part.need("text", str)
        case "refusal":
            part.expect_only(TEXT_FIELDS)
            return part.need("refusal", str)
        case "thinking":
            part.expect_only(TEXT_FIELDS)
            return Thinking(part.need("thinking", str))
        case "image_url" | "input_image":
            part.expect_only(IMAGE_FIELDS)
            return _image(part)
        case "file" | "input_file":
            part.expect_only(FILE_FIELDS)
            file = part.child("file") or part
            if (text := text_in(*split_data_url(file.get("file_data", str) or ""))) is not None:
                return Document(text, file.get("filename", str) or "")
    part.leave_uncounted()
    return None


def _image(part: Node) -> Image:
    if not isinstance(part.value.get("image_url"), dict):
        url = part.get("image_url", str)
        if url is None and part.get("file_id", str) is None:
            raise MalformedError(part.path_of("image_url"), "is missing. Give the image's URL.")
        return Image(part.path, image_size(split_data_url(url or "")[1]), part.get("detail", str) or "auto")
    image = part.need_child("image_url")
    # Our own addition, for an image that is only linked to.
    width, height = image.get("width", int) or 0, image.get("height", int) or 0
    given = (width, height) if 0 < min(width, height) <= max(width, height) <= 10**6 else None
    size = given or image_size(split_data_url(image.get("url", str) or "")[1])
    return Image(part.path, size, image.get("detail", str) or "auto")
