"""Sets of characters, and Unicode's properties as the oracles see them.

properties.json is written by tests/support/make_unicode_tables.py.
"""

import json
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise

from tokenyard.tokenizer.unicode import Range, parse_ranges, ranges_of

_CODES = 0x110000


@dataclass(frozen=True)
class CharSet:
    edges: tuple[int, ...] = ()
    """The code points at which membership changes, in order: a-c is (97, 100)."""

    @staticmethod
    def from_ranges(ranges: Iterable[Range]) -> "CharSet":
        edges: list[int] = []
        for first, last in sorted(ranges):
            if edges and first <= edges[-1]:
                edges[-1] = max(edges[-1], last + 1)
            else:
                edges += first, last + 1
        return CharSet(tuple(edges))

    @staticmethod
    def of(characters: Iterable[str]) -> "CharSet":
        return CharSet.from_ranges(ranges_of(characters))

    def ranges(self) -> list[Range]:
        return [(first, after - 1) for first, after in zip(self.edges[::2], self.edges[1::2], strict=True)]

    def __contains__(self, character: str) -> bool:
        return bisect(self.edges, ord(character)) % 2 == 1

    def __len__(self) -> int:
        return sum(self.edges[1::2]) - sum(self.edges[::2])

    def __invert__(self) -> "CharSet":
        return CharSet(tuple(sorted({*self.edges} ^ {0, _CODES})))

    def __or__(self, other: "CharSet") -> "CharSet":
        return union([self, other])

    def __and__(self, other: "CharSet") -> "CharSet":
        return ~(~self | ~other)


NOTHING = CharSet()
EVERYTHING = ~NOTHING


def union(sets: Iterable[CharSet]) -> CharSet:
    return CharSet.from_ranges(each for members in sets for each in members.ranges())


def partition(sets: Sequence[CharSet]) -> dict[int, list[Range]]:
    """Divides Unicode into the classes of character that the sets tell apart.

    A class's key has bit i set if `sets[i]` holds it. The first class is the one with the unassigned planes, which a
    `CharTable` stores for nothing.
    """
    changes = defaultdict(int, {0: 0, _CODES: 0})
    for index, members in enumerate(sets):
        for edge in members.edges:
            changes[edge] ^= 1 << index
    classes, key = defaultdict(list), 0
    for first, after in pairwise(sorted(changes)):
        key ^= changes[first]
        classes[key].append((first, after - 1))
    return dict(sorted(classes.items(), key=lambda item: -max(last - first for first, last in item[1])))


@cache
def _tables() -> dict[str, str]:
    """A key in the file lists all the names of one property."""
    tables = json.loads(files(__package__).joinpath("properties.json").read_bytes())
    return {name: table for names, table in tables.items() for name in names.split()}


def is_property(name: str) -> bool:
    return _loosely(name) in _tables()


@cache
def having(name: str) -> CharSet:
    """The characters of a general category, a script or a binary property."""
    return CharSet.from_ranges(parse_ranges(_tables()[_loosely(name)]))


def _loosely(name: str) -> str:
    return name.lower().replace("_", "").replace(" ", "").replace("-", "")


@cache
def _case_groups() -> dict[str, str]:
    return {letter: group for group in _tables()["CASES"].split() for letter in group}


def in_any_case(members: CharSet) -> CharSet:
    groups = _case_groups()
    few = len(members) < len(groups)
    letters = (chr(code) for first, last in members.ranges() for code in range(first, last + 1)) if few else groups
    return members | CharSet.of("".join(groups.get(letter, "") for letter in letters if letter in members))


@cache
def long_folds() -> dict[str, str]:
    """The letters that fold to several, such as ß to ss."""
    return {entry[0]: entry[1:] for entry in _tables()["FOLDS"].split()}
