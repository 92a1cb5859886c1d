"""Reads a body's JSON with care: a wrong type is an error that gives its path, and an unknown field is never lost."""

from collections.abc import Collection
from typing import Any, Self, TypeVar

from tokenyard.chat.conversation import Json
from tokenyard.errors import InvalidRequestError
from tokenyard.store import quoted

Value = TypeVar("Value")

_KINDS = {str: "a string", int: "a whole number", float: "a number", bool: "true or false", list: "a list"}
_KINDS |= {dict: "an object", type(None): "null"}
_SHOWN_KEY_CHARS = 100


class MalformedError(InvalidRequestError):
    def __init__(self, path: str, fault: str) -> None:
        super().__init__(f"`{path}` {fault}")
        self.path, self.fault = path, fault


def fields(names: str) -> frozenset[str]:
    return frozenset(names.split())


class Node:
    """An object in a body. A field that is null counts as left out, since SDKs write both."""

    __slots__ = ("_uncounted", "path", "value")

    def __init__(self, value: Any, path: str, uncounted: list[str]) -> None:
        if type(value) is not dict:
            raise _wrong_type(path, value, "an object")
        self.value: Json = value
        self.path = path
        self._uncounted = uncounted

    def path_of(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def get(self, key: str, kind: type[Value]) -> Value | None:
        value = self.value.get(key)
        if value is None or type(value) is kind:
            return value
        raise _wrong_type(self.path_of(key), value, _KINDS[kind])

    def need(self, key: str, kind: type[Value]) -> Value:
        value = self.value.get(key)
        if type(value) is kind:
            return value
        if value is None:
            raise MalformedError(self.path_of(key), f"is missing. Give {_KINDS[kind]}.")
        raise _wrong_type(self.path_of(key), value, _KINDS[kind])

    def choice(self, key: str, choices: Collection[str]) -> str:
        value = self.need(key, str)
        if value not in choices:
            raise MalformedError(self.path_of(key), f"is {quoted(value)}. Use one of {', '.join(choices)}.")
        return value

    def limit(self, key: str) -> int | None:
        value = self.get(key, int)
        if value is not None and value < 0:
            raise MalformedError(self.path_of(key), "is negative. Give a number of tokens.")
        return value

    def child(self, key: str) -> Self | None:
        value = self.value.get(key)
        return None if value is None else type(self)(value, self.path_of(key), self._uncounted)

    def need_child(self, key: str) -> Self:
        return type(self)(self.need(key, dict), self.path_of(key), self._uncounted)

    def children(self, key: str) -> list[Self]:
        if not (items := self.get(key, list)):
            return []
        path, node = self.path_of(key), type(self)
        return [node(item, f"{path}[{index}]", self._uncounted) for index, item in enumerate(items)]

    def need_children(self, key: str) -> list[Self]:
        if not self.need(key, list):
            raise MalformedError(self.path_of(key), "is empty. Give at least one.")
        return self.children(key)

    def content(self, key: str) -> "list[str | Self]":
        """A field that is a string, or a list of parts. Gateways also take strings among the parts."""
        value = self.value.get(key)
        if type(value) is str:
            return [value]
        path = self.path_of(key)
        if value is not None and type(value) is not list:
            raise _wrong_type(path, value, "a string or a list of parts")
        return [
            part if type(part) is str else type(self)(part, f"{path}[{index}]", self._uncounted)
            for index, part in enumerate(value or ())
        ]

    def expect_only(self, known: frozenset[str]) -> None:
        """Lists every other field as uncounted."""
        if not known.issuperset(self.value):
            for key, value in self.value.items():
                if key not in known and value not in (None, "", []):
                    self.leave_uncounted(key)

    def leave_uncounted(self, key: str | None = None) -> None:
        self._uncounted.append(self.path if key is None else self.path_of(key[:_SHOWN_KEY_CHARS]))


def _wrong_type(path: str, value: Any, wanted: str) -> MalformedError:
    return MalformedError(path, f"is {_KINDS.get(type(value), 'not JSON')}. Give {wanted}.")
