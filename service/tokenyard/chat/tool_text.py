"""Tool definitions as the TypeScript that OpenAI's API shows the model.

    namespace functions {

    // Looks up the weather
    type weather = (_: {
    city: string,
    unit?: "C" | "F",
    }) => any;

    } // namespace functions

OpenAI does not document this. It is what the counts that its API reports have shown, down to the odd indentation.
"""

import json
from collections.abc import Iterator
from typing import Any

from tokenyard.chat.messages import Definition

_SCALARS = {"string": "string", "number": "number", "integer": "number", "boolean": "boolean", "null": "null"}


def tool_text(definitions: list[Definition]) -> str:
    lines = ["namespace functions {", ""]
    for definition in definitions:
        lines += [*_declaration(definition), ""]
    return "\n".join([*lines, "} // namespace functions"])


def _declaration(definition: Definition) -> Iterator[str]:
    parameters = definition.parameters or {}
    for name, schema in (_field(parameters, "$defs", dict) | _field(parameters, "definitions", dict)).items():
        yield f"type {name} = {_type(schema, 0)};"
    if definition.description:
        yield f"// {definition.description}"
    if definition.format:
        yield f"// {_literal(definition.format)}"
    if _field(parameters, "properties", dict):
        yield f"type {definition.name} = (_: {{\n{_properties(parameters, 0)}\n}}) => any;"
    else:
        yield f"type {definition.name} = () => any;"


def _properties(schema: Any, indent: int) -> str:
    required = {name for name in _field(schema, "required", list) if isinstance(name, str)}
    lines = []
    for name, member in _field(schema, "properties", dict).items():
        if not indent and (description := _field(member, "description", str)):
            lines.append(f"// {description}")
        lines.append(f"{name}{'' if name in required else '?'}: {_type(member, indent)},")
    return "\n".join(" " * indent + line for line in lines)


def _type(schema: Any, indent: int) -> str:
    if not isinstance(schema, dict):
        return "any"
    for key, joint in (("anyOf", " | "), ("oneOf", " | "), ("allOf", " & ")):
        if members := _field(schema, key, list):
            return joint.join(_type(member, indent) for member in members)
    if reference := _field(schema, "$ref", str):
        return str(reference).rpartition("/")[2]
    if values := _field(schema, "enum", list):
        return " | ".join(map(_literal, values))
    kinds = _field(schema, "type", list) or [schema.get("type", "object" if "properties" in schema else None)]
    # Each kind once, or a list of repeats would multiply the text at every level.
    return " | ".join(_of_kind(kind, schema, indent) for kind in dict.fromkeys(map(str, kinds)))


def _of_kind(kind: str, schema: dict[str, Any], indent: int) -> str:
    if kind == "object":
        return f"{{\n{_properties(schema, indent + 2)}\n}}"
    if kind == "array":
        return f"{_type(schema.get('items'), indent)}[]"
    return _SCALARS.get(kind, "any")


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _field(schema: Any, key: str, kind: type) -> Any:
    """A schema's field, or an empty one if it is missing or is not what JSON Schema says it is."""
    value = schema.get(key) if isinstance(schema, dict) else None
    return value if isinstance(value, kind) else kind()
