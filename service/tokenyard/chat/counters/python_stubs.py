'''A tool as the Python that Gemini 2.5 is shown, with a dataclass for each nested object.

    def weather(
        city: str,
        days: int | None = None,
    ) -> dict:
      """Looks up the weather

      Args:
        city: The city's English name
        days:
      """

Google does not document this. It is what the counts that its API reports have shown.
'''

from typing import Any, NamedTuple

from tokenyard.chat.conversation import Call, Json, Tool
from tokenyard.chat.counters.schemas import References, alternatives, field, required_in, types_of

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None", "object": "dict"}
_LONGEST_CLASS_NAME = 256


class _Parameter(NamedTuple):
    declaration: str
    documentation: str


class PythonStubs:
    def __init__(self) -> None:
        self._references = References()
        self._classes: list[str] = []

    def declare(self, tool: Tool) -> str:
        self._references.root, self._classes = tool.parameters, []
        parameters = self._parameters(tool.parameters, _capitalized(tool.name), frozenset())
        signature = "".join(f"    {each.declaration},\n" for each in parameters)
        docstring = _docstring(tool.description + tool.examples, "Args", parameters)
        return f"{''.join(self._classes)}def {tool.name}(\n{signature}) -> dict:\n{docstring}"

    def _parameters(self, schema: Json, owner: str, inside: frozenset[str]) -> list[_Parameter]:
        required, parameters = required_in(schema), []
        for name, given in field(schema, "properties", dict).items():
            member, within = self._references.resolve(given, inside)
            kind = self._type(member, (owner + _capitalized(name))[:_LONGEST_CLASS_NAME], within)
            if name not in required:
                kind += f"{'' if kind.endswith('None') else ' | None'} = {member.get('default')!r}"
            parameters.append(_Parameter(f"{name}: {kind}", f"{name}: {field(member, 'description', str)}"))
        return parameters

    def _type(self, given: Any, name: str, inside: frozenset[str]) -> str:
        schema, inside = self._references.resolve(given, inside)
        if members := alternatives(schema):
            return " | ".join(self._type(member, name, inside) for member in members)
        if values := field(schema, "enum", list):
            return f"Literal[{', '.join(map(repr, values))}]"
        return " | ".join(self._of_kind(kind, schema, name, inside) for kind in types_of(schema)) or "Any"

    def _of_kind(self, kind: str, schema: Json, name: str, inside: frozenset[str]) -> str:
        if kind == "array":
            return f"list[{self._type(schema.get('items'), name, inside)}]"
        if kind != "object" or not (attributes := self._parameters(schema, name, inside)):
            return _TYPES.get(kind, "Any")
        docstring = _docstring(field(schema, "description", str), "Attributes", attributes)
        members = "".join(f"  {each.declaration}\n" for each in attributes)
        self._classes.append(f"@dataclasses.dataclass(kw_only=True)\nclass {name}:\n{docstring}{members}\n\n")
        return name


def python_call(call: Call) -> str:
    arguments = ", ".join(f"{name}={value!r}" for name, value in call.arguments_object.items())
    return f"print(default_api.{call.name}({arguments}))"


def _docstring(summary: str, heading: str, parameters: list[_Parameter]) -> str:
    listed = "".join(f"    {each.documentation}\n" for each in parameters)
    return f'  """{summary}\n\n  {heading}:\n{listed}  """\n'


def _capitalized(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("_"))
