"""What a template is given. The expected values are what vLLM 0.35 and transformers 5.27 give one."""

import json

import pytest

from tests.support.templates import call, rendered, said, text_parts
from tokenyard.errors import ChatTemplateError, InvalidRequestError

USER = said("user", "Rain?")
PRINT = "{{ messages | tojson }}"
MACRO = "{% macro f(c) %}{% for part in c %}{% endfor %}{% endmacro %}"
LOOP = "{% for m in messages %}{% for part in m.content %}{% endfor %}{% endfor %}"


def given(*messages, source="", **fields):
    return json.loads(rendered(source + PRINT, messages=list(messages), **fields))


@pytest.mark.parametrize(
    ("source", "takes_parts"),
    [
        (LOOP, True),
        ("{% for m in messages[1:] | list %}{% for p in m['content'] | list %}{% endfor %}{% endfor %}", True),
        ("{% set a = messages %}{% set b = a[1:] %}" + LOOP.replace("messages", "b"), True),
        ("{% set ns = namespace(all=messages) %}" + LOOP.replace("messages", "ns.all"), True),
        ("{% set ns = namespace() %}{% set ns.all = messages %}" + LOOP.replace("messages", "ns.all"), True),
        ("{% for part in content %}{% endfor %}", True),
        (MACRO + "{% for m in messages %}{{ f(m.content) }}{% endfor %}", True),
        (MACRO + "{% for m in messages %}{{ f(c=m.content) }}{% endfor %}", True),
        ("{% macro f(content) %}{% for part in content %}{% endfor %}{% endmacro %}", False),
        ("{% for part in messages[0].content %}{% endfor %}", False),
        (LOOP.replace("messages", "others"), False),
        ("", False),
    ],
)
def test_content_is_a_list_only_for_a_template_that_loops_over_it(source, takes_parts):
    parts = text_parts("a", "", "b")
    assert given(said("user", parts), source=source)[0]["content"] == (parts if takes_parts else "a\nb")


@pytest.mark.parametrize("source", ["", LOOP])
def test_a_results_parts_are_joined(source):
    result = said("tool", text_parts("Wet", "Cold"), tool_call_id="1")
    assert given(result, source=source) == [result | {"content": "Wet\nCold"}]


def test_every_kind_of_text_is_a_text_part():
    parts = ["a", {"type": "input_text", "text": "b"}, {"type": "output_text", "text": "c"}]
    parts += [{"type": "thinking", "thinking": "d", "closed": True}, {"type": "refusal", "refusal": "e"}]
    assert given(said("assistant", parts), source=LOOP) == [said("assistant", text_parts(*"abcde"))]
    assert given(said("assistant", None, refusal="No")) == [said("assistant", "No")]
    assert given(said("tool", [{"type": "tool_reference", "name": "get_rain"}])) == [said("tool", "get_rain")]


def test_a_developer_is_a_system_unless_the_template_knows_better():
    developer, system = said("developer", "Be brief."), said("system", "Be kind.")
    assert given(developer, USER) == [said("system", "Be brief."), USER]
    assert given(system, USER, developer) == [said("system", "Be kind.\n\nBe brief."), USER]
    assert given(USER, system) == [USER, system]
    assert given(USER, developer, source="{# 'developer' #}") == [USER, developer]


def test_claude_codes_billing_header_is_removed():
    assert given(said("system", "x-anthropic-billing-header: 1\nBe kind.")) == [said("system", "Be kind.")]


@pytest.mark.parametrize(
    ("sent", "parsed"),
    [
        ('{"a": 1}', {"a": 1}),
        ({"a": 1}, {"a": 1}),
        *((text, {}) for text in ("", None, "{", "[1]", "null", "[" * 9999)),
    ],
    ids=lambda value: str(value)[:9],
)
def test_arguments_are_always_an_object(sent, parsed):
    shuffled = {"type": "function", "function": {"name": "get_rain", "arguments": sent}, "id": "call00001"}
    prompt = rendered(
        "{{ messages[0].tool_calls | tojson }}", messages=[said("assistant", None, tool_calls=[shuffled])]
    )
    assert prompt == json.dumps([call(parsed)])


@pytest.mark.parametrize("key", ["reasoning", "reasoning_content"])
def test_reasoning_goes_by_all_its_names(key):
    names = dict.fromkeys(("thinking", "reasoning", "reasoning_content"), "Hm")
    assert given(said("assistant", "Yes", tool_calls=[], **{key: "Hm"})) == [said("assistant", "Yes", **names)]


def test_tools_are_rebuilt():
    sent = {"defer_loading": True, "function": {"strict": False, "odd": 1, "description": "Rain", "name": "get_rain"}}
    function = {"name": "get_rain", "description": "Rain", "parameters": None, "strict": False, "defer_loading": True}
    rebuilt = {"type": "function", "function": function, "defer_loading": True}
    assert rendered("{{ tools | tojson }}", messages=[USER], tools=[sent]) == json.dumps([rebuilt])


@pytest.mark.parametrize(
    ("fields", "prompt"),
    [
        ({}, "//None"),
        ({"reasoning_effort": "low"}, "low/True/None"),
        ({"reasoning_effort": "none"}, "none/False/None"),
        ({"reasoning_effort": "low", "chat_template_kwargs": {"enable_thinking": False}}, "low/False/None"),
        ({"chat_template_kwargs": {"reasoning_effort": "low", "enable_thinking": "auto"}}, "low//None"),
        ({"chat_template_kwargs": {"documents": [{"a": "b"}]}}, "//[{'a': 'b'}]"),
        ({"chat_template_kwargs": {"documents": [{"a": "b"}]}, "documents": [{"c": "d"}]}, "//[{'c': 'd'}]"),
    ],
)
def test_settings_become_variables(fields, prompt):
    assert rendered("{{ reasoning_effort }}/{{ enable_thinking }}/{{ documents }}", messages=[USER], **fields) == prompt


@pytest.mark.parametrize(
    "fields", [{"documents": ["a"]}, {"chat_template_kwargs": []}, {"chat_template_kwargs": {"tools": 1}}]
)
def test_a_malformed_setting_is_named(fields):
    with pytest.raises(InvalidRequestError, match=next(iter(fields))):
        rendered("", messages=[USER], **fields)


def test_tools_choose_among_named_templates():
    sources, tools = {"default": "plain", "rag": "rag", "tool_use": "tools"}, [{"function": {"name": "a"}}]
    assert rendered(sources, messages=[USER], documents=[{"a": "b"}]) == "plain"
    assert rendered(sources, messages=[USER], tools=tools) == "tools"
    with pytest.raises(ChatTemplateError, match="only tool_use"):
        rendered({"tool_use": "tools"}, messages=[USER])


SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
FUNCTION = {"name": "get_rain", "description": "Rain"}
OTHER_APIS = {
    "responses": {
        "instructions": "Be kind.",
        "tools": [{"type": "function", "parameters": SCHEMA} | FUNCTION],
        "input": [
            USER,
            said("assistant", "Looking."),
            {"type": "function_call", "call_id": "call00001", "name": "get_rain", "arguments": '{"city": "Oslo"}'},
            {"type": "function_call_output", "call_id": "call00001", "output": text_parts("Wet", "Cold")},
        ],
    },
    "anthropic": {
        "system": text_parts("x-anthropic-billing-header: 1", "Be ", "kind."),
        "tools": [{"input_schema": SCHEMA} | FUNCTION],
        "messages": [
            USER,
            said(
                "assistant",
                ["Looking.", {"type": "tool_use", "id": "call00001", "name": "get_rain", "input": {"city": "Oslo"}}],
            ),
            said("user", [{"type": "tool_result", "tool_use_id": "call00001", "content": text_parts("Wet", "Cold")}]),
        ],
    },
}


@pytest.mark.parametrize("api", OTHER_APIS)
def test_another_apis_body_renders_as_the_same_chat(api):
    messages = [said("system", "Be kind."), USER, said("assistant", "Looking.", tool_calls=[call('{"city": "Oslo"}')])]
    messages.append(said("tool", "Wet\nCold", tool_call_id="call00001"))
    source, tools = PRINT + "{{ tools | tojson }}", [{"function": FUNCTION | {"parameters": SCHEMA}}]
    assert rendered(source, **OTHER_APIS[api]) == rendered(source, messages=messages, tools=tools)


@pytest.mark.parametrize(
    ("body", "effort"),
    [
        ({"input": "Hi", "reasoning": {"effort": "low"}}, "low True"),
        ({"system": "", "messages": [USER], "output_config": {"effort": "max"}}, "max True"),
        ({"system": "", "messages": [USER], "thinking": {"type": "disabled"}}, "none False"),
    ],
)
def test_another_apis_effort_reaches_the_template(body, effort):
    assert rendered("{{ reasoning_effort }} {{ enable_thinking }}", **body) == effort
