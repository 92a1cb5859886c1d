import base64
import struct

import pytest

from tests.support.oracles import oracle
from tests.support.problems import refusal
from tokenyard.chat.images import image_rule
from tokenyard.chat.messages import Definition
from tokenyard.chat.tool_text import tool_text

QUESTION = {"role": "user", "content": "Is it raining in Oslo?"}
CALL = {"id": "call_1", "type": "function", "function": {"name": "get_rain", "arguments": '{"city": "Oslo"}'}}
TOOL = {"type": "function", "function": {"name": "get_rain", "strict": True}}
TOOL_TEXT = "namespace functions {\n\ntype get_rain = () => any;\n\n} // namespace functions"


def tokens(*texts):
    return sum(len(oracle("o200k_base").encode(text)) for text in texts)


def counted(server, *messages, model="gpt-4o", **fields):
    return server.answer("/count", model=model, messages=list(messages), **fields)


def showing(*parts):
    return {"role": "user", "content": list(parts)}


def image(url, **fields):
    return {"type": "image_url", "image_url": {"url": url, **fields}}


def test_messages_are_framed(server):
    answer = counted(server, {"role": "system", "name": "house_rules", "content": "No <|endoftext|>."}, QUESTION)
    content = tokens("system", "house_rules", "No <|endoftext|>.", "user", QUESTION["content"])
    assert (answer["count"], answer["exact"]) == (content + 2 * 3 + 1 + 3, True)
    assert counted(server, showing({"type": "text", "text": QUESTION["content"]})) == counted(server, QUESTION)


@pytest.mark.parametrize("model", ["gpt-5", "claude-sonnet-4-5", "text-embedding-3-small"])
def test_a_model_with_no_published_framing_is_an_estimate(server, model):
    answer = counted(server, QUESTION, model=model)
    assert (answer["exact"], "gpt-4o frames" in answer["note"]) == (False, True)
    assert "require_exact" in refusal(server.post("/count", model=model, messages=[QUESTION], require_exact=True))


def test_a_tokenizer_without_a_template_is_an_estimate(server):
    assert "no chat template" in server.answer("/count", tokenizer="gpt2", messages=[QUESTION])["note"]


def test_tools_and_the_choice_of_one(server):
    bare, with_tools = counted(server, QUESTION)["count"], counted(server, QUESTION, tools=[TOOL])
    assert (with_tools["count"], with_tools["exact"]) == (bare + tokens(TOOL_TEXT) + 9, False)
    choices = ["auto", "none", {"type": "function", "function": {"name": "get_rain"}}]
    extra = [
        counted(server, QUESTION, tools=[TOOL], tool_choice=each)["count"] - with_tools["count"] for each in choices
    ]
    assert extra == [0, 1, tokens("get_rain") + 4]
    padded = counted(server, {"role": "system", "content": "Be brief\n"})["count"]
    beside_system = counted(server, {"role": "system", "content": "Be brief"}, tools=[TOOL])["count"]
    assert beside_system == padded + tokens(TOOL_TEXT) + 5


def test_a_call_as_the_sdk_dumps_it_and_its_result(server):
    dumped = dict.fromkeys(("content", "refusal", "audio", "function_call"))
    dumped |= {"role": "assistant", "annotations": [], "tool_calls": [CALL]}
    answer = counted(server, dumped, {"role": "tool", "tool_call_id": "call_1", "content": "No"})
    call = 3 + tokens("assistant", "get_rain", '{"city": "Oslo"}') + 3
    result = 3 + tokens("tool", "get_rain", "No") + 1 - 2
    assert (answer["count"], answer["exact"]) == (call + result + 3, False)


def test_a_schema_as_typescript():
    properties = {
        "city": {"type": "string", "description": "Its name"},
        "unit": {"enum": ["mm", 1, None]},
        "days": {"type": "array", "items": {"type": ["integer", "null"]}},
        "near": {"anyOf": [{"$ref": "#/$defs/Place"}, {"properties": {"km": {"type": "number", "description": "x"}}}]},
        "odd": {"type": {"not": "a type"}, "enum": 3},
        "free": True,
    }
    parameters = {"properties": properties, "required": ["city", {}], "$defs": {"Place": {"type": "string"}}}
    assert tool_text([Definition("rain", "Rainfall", parameters)]).splitlines()[2:-2] == [
        "type Place = string;",
        "// Rainfall",
        "type rain = (_: {",
        "// Its name",
        "city: string,",
        'unit?: "mm" | 1 | null,',
        "days?: number | null[],",
        "near?: Place | {",
        "  km?: number,",
        "},",
        "odd?: any,",
        "free?: any,",
        "}) => any;",
    ]


# The worked examples of OpenAI's guide, then what its rules give at their edges.
@pytest.mark.parametrize(
    ("family", "size", "detail", "expected"),
    [
        ("gpt-4o", (1024, 1024), "high", 765),
        ("gpt-4o", (2048, 4096), "high", 1105),
        ("gpt-4o", (4096, 8192), "low", 85),
        ("gpt-6-astra", (1024, 1024), "high", 1229),
        ("gpt-6-astra", (2048, 2048), "high", 3000),
        ("gpt-6-astra", (4096, 512), "high", 2458),
        ("gpt-4o", (512, 512), "auto", 255),
        ("gpt-4o", (513, 512), "auto", 425),
        ("gpt-4o", (1, 1_000_000), "auto", 765),
        ("gpt-4o-mini", (100, 100), "auto", 8500),
        ("gpt-5", (1024, 1024), "auto", 630),
        ("gpt-4.1-nano", (1800, 2400), "auto", 3572),
        ("gpt-5.5", (4000, 4000), "low", 308),
    ],
)
def test_image_rules(family, size, detail, expected):
    assert image_rule(family).tokens(*size, detail) == expected


HEADERS = {
    "png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 1500, 400) + bytes(20),
    "gif": b"GIF89a" + struct.pack("<HH", 1500, 400) + bytes(30),
    "jpeg": b"\xff\xd8\xff\xfe\xea\x62"
    + bytes(60_000)
    + b"\xff\xc0\0\x11\x08"
    + struct.pack(">HH", 400, 1500)
    + bytes(30),
    "webp": b"RIFF\0\1\0\0WEBPVP8X\n\0\0\0\0\0\0\0"
    + (1499).to_bytes(3, "little")
    + (399).to_bytes(3, "little")
    + bytes(9),
}


@pytest.mark.parametrize("kind", [*HEADERS, "given"])
def test_an_images_size_is_read_or_given(server, kind):
    url = f"data:image/{kind};base64,{base64.b64encode(HEADERS.get(kind, b'')).decode()}"
    answer = counted(server, showing(image(url, width=1500, height=400) if kind == "given" else image(url)))
    assert (answer["count"], answer["exact"]) == (7 + 85 + 3 * 170, False)
    assert "unknown size" not in answer["note"]


@pytest.mark.parametrize("url", ["photo.png", "data:image/png;base64,é", "data:image/png;base64,iVBORw0KGgo="])
def test_an_image_of_unknown_size_is_labelled(server, url):
    answer = counted(server, showing(image(url)))
    assert answer["count"] == 7 + 765
    assert "`messages[0].content[0]`" in answer["note"]
    assert counted(server, showing(image(url, detail="low")))["count"] == 7 + 85


def nested(levels):
    return {"properties": {"a": nested(levels - 1)}} if levels else {}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"messages": []}, "empty"),
        ({"messages": [{"role": "user", "contnet": "a"}]}, "contnet"),
        ({"messages": [{"role": "usr", "content": "a"}]}, "messages[0].role"),
        ({"messages": [showing({"type": "input_audio", "input_audio": {"data": ""}})]}, "audio"),
        ({"messages": [showing({"type": "file", "file": {"file_id": "f"}})]}, "messages[0].content[0]"),
        ({"messages": [showing({"type": "video_url", "video_url": {}})]}, "video_url"),
        ({"messages": [{"role": "assistant", "audio": {"id": "a"}}]}, "audio"),
        ({"messages": [{"role": "assistant", "tool_calls": [{"id": "a"}]}]}, "`function`"),
        ({"messages": [{"role": "assistant", "function_call": {"name": "a", "arguments": nested(100)}}]}, "levels"),
        ({"messages": [QUESTION], "tools": [{"name": "get_rain"}]}, "tools[0]"),
        ({"messages": [QUESTION], "tools": [{"function": {"name": "a", "parameters": nested(100)}}]}, "levels"),
        (
            {"messages": [QUESTION, {"role": "user", "content": "<|endoftext|>"}], "special_tokens": "reject"},
            "messages[1]",
        ),
    ],
)
def test_what_cannot_be_counted_is_refused(server, fields, named):
    assert named in refusal(server.post("/count", model="gpt-4o", **fields))


def test_a_chat_has_a_limit_on_its_pieces(own_server):
    assert "max_texts" in refusal(own_server.post("/count", messages=[showing(*[image("")] * 1001)]), 413)
