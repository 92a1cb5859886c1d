"""The schema is the reference that users read, on /schema and in the clients made from it."""

import pytest

from tokenyard.api.openapi import build_schema
from tokenyard.api.routes import ROUTES

SCHEMA = build_schema(ROUTES, needs_key=False)
COMPONENTS = SCHEMA["components"]["schemas"]


def fields():
    """Each field and parameter, with its description and its schema."""
    for place, node in nodes(SCHEMA):
        for name, field in node.get("properties", {}).items():
            yield f"{place}.{name}", field.get("description"), field
        for parameter in node.get("parameters", ()) if "operationId" in node else ():
            yield f"{place}.{parameter['name']}", parameter.get("description"), parameter["schema"]


def nodes(value, place=""):
    if isinstance(value, dict):
        yield place, value
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, member in members:
        if key != "example":
            yield from nodes(member, f"{place}/{key}")


def test_every_field_has_a_description():
    assert len(list(fields())) > 300
    assert [place for place, description, _ in fields() if not description] == []


def test_a_description_names_each_value_of_its_enum():
    values = [
        (place, value, description)
        for place, description, schema in fields()
        for _, node in nodes(schema)
        for value in node.get("enum", ())
    ]
    assert len(values) > 50
    assert [(place, value) for place, value, description in values if f"`{value}`" not in description] == []


@pytest.mark.parametrize(
    ("name", "default", "words"),
    [("overlap", 0, "`0`"), ("boundary", "paragraph", "`paragraph`"), ("allow_estimate", False, "`false`")],
)
def test_a_default_is_given_to_people_and_to_programs(name, default, words):
    field = COMPONENTS["ChunkRequest"]["properties"][name]
    assert field["x-default"] == default
    assert field["description"].endswith(f"The default is {words}.")
