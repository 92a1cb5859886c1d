"""Character properties as the oracles see them, whatever Unicode version this Python has.

unicode.json is written by tests/support/make_unicode_tables.py.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files

from tokenyard.kernel.core.chars import CharTable

Range = tuple[int, int]

BERT_IDEOGRAPHS = [
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2B81F),
    (0x2B920, 0x2CEAF),
    (0x2F800, 0x2FA1F),
]


@cache
def _tables() -> dict[str, str]:
    tables: dict[str, str] = json.loads(files(__package__).joinpath("unicode.json").read_bytes())
    return tables


def ranges(name: str) -> list[Range]:
    return parse_ranges(_tables()[name])


def parse_ranges(table: str) -> list[Range]:
    bounds = (entry.split("-") for entry in table.split())
    return [(int(bound[0], 16), int(bound[-1], 16)) for bound in bounds]


def ranges_of(text: Iterable[str]) -> list[Range]:
    return [(code, code) for code in map(ord, text)]


def characters(name: str) -> Iterator[str]:
    return (chr(code) for first, last in ranges(name) for code in range(first, last + 1))


def lowercase() -> dict[str, str]:
    return {pair[0]: pair[1:] for pair in _tables()["lowercase"].split()}


def layered(*layers: tuple[Iterable[Range], int]) -> CharTable:
    """A table with each layer's value on its ranges. Later layers cover earlier ones."""
    return CharTable((first, last, value) for layer, value in layers for first, last in layer)


@cache
def members(name: str) -> CharTable:
    return layered((ranges(name), 1))


@cache
def grapheme_roles() -> CharTable:
    names = (name for name in _tables() if name.startswith("grapheme_"))
    return layered(*((ranges(name), role) for role, name in enumerate(names, 1)))
