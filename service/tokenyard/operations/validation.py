"""msgspec's validation errors, reworded to name the fields or values that would have been right."""

import re

import msgspec
from msgspec import inspect

from tokenyard.chat import PROVIDER_FIELDS
from tokenyard.store import not_found

_LOCATED = re.compile(r"(?P<cause>.*) - at `\$\.?(?P<path>[^`]*)`", re.DOTALL)
_UNKNOWN_FIELD = "Object contains unknown field `"
_BAD_CHOICE = "Invalid enum value "
_SHOWN_CHARS = 200


def alternatives(kind: inspect.Type) -> list[inspect.Type]:
    """The plain types that a value of this type may have."""
    if isinstance(kind, inspect.Metadata):
        return alternatives(kind.type)
    if isinstance(kind, inspect.UnionType):
        return [plain for member in kind.types for plain in alternatives(member)]
    return [kind]


def describe_validation_error(error: msgspec.ValidationError, request: inspect.StructType) -> str:
    located = _LOCATED.fullmatch(str(error))
    cause, path = (located["cause"], located["path"]) if located else (str(error), "")
    expected = _types_at(path, request)

    if cause.startswith(_UNKNOWN_FIELD):
        fields = [field.encode_name for field in _fields_of(expected)]
        name = cause[len(_UNKNOWN_FIELD) : -1]
        if not path and "request" in fields and name in PROVIDER_FIELDS:
            return f"`{name}` is a field of a provider's request. Put that whole body under `request`."
        unknown = not_found("field", name, fields)
        return f"{unknown} {f'`{path}`' if path else 'This route'} takes: {', '.join(fields) or 'nothing'}."

    message = f"{f'`{path}`' if path else 'The request'} is invalid. {cause[:_SHOWN_CHARS]}."
    choices = [str(value) for kind in expected if isinstance(kind, inspect.LiteralType) for value in kind.values]
    if choices and cause.startswith(_BAD_CHOICE):
        return f"{message} Choose from: {', '.join(choices)}."
    return message


def _types_at(path: str, request: inspect.StructType) -> list[inspect.Type]:
    """The types expected at a path such as `messages[0].role`."""
    kinds: list[inspect.Type] = [request]
    for step in re.findall(r"\[[^]]*]|\w+", path):
        if step.startswith("["):
            inner = [kind.item_type for kind in kinds if isinstance(kind, inspect.CollectionType)]
        else:
            inner = [field.type for field in _fields_of(kinds) if field.encode_name == step]
        kinds = [plain for kind in inner for plain in alternatives(kind)]
    return kinds


def _fields_of(kinds: list[inspect.Type]) -> list[inspect.Field]:
    return [field for kind in kinds if isinstance(kind, inspect.StructType) for field in kind.fields]
