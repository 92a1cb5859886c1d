"""A pattern's syntax tree, which is the same for both dialects."""

from dataclasses import dataclass

from tokenyard.tokenizer.patterns.sets import EVERYTHING, NOTHING, CharSet


class NotCompilableError(Exception):
    """The pattern needs more than an automaton of a sensible size can do, or is malformed."""


@dataclass(frozen=True)
class Char:
    members: CharSet


@dataclass(frozen=True)
class Look:
    """Tests the next or the previous character without taking it."""

    members: CharSet
    at_edge: bool = False  # Whether it holds where the text has no such character.
    behind: bool = False


@dataclass(frozen=True)
class Series:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Choice:
    options: tuple["Node", ...]  # The first that leads to a match wins.


@dataclass(frozen=True)
class Repeat:
    body: "Node"
    least: int
    most: int | None
    lazy: bool = False


Node = Char | Look | Series | Choice | Repeat

TEXT_START = Look(NOTHING, at_edge=True, behind=True)
TEXT_END = Look(NOTHING, at_edge=True)


def series(*parts: Node) -> Node:
    return parts[0] if len(parts) == 1 else Series(parts)


def choice(*options: Node) -> Node:
    return options[0] if len(options) == 1 else Choice(options)


def literal(text: str) -> Node:
    return series(*(Char(CharSet.of(character)) for character in text))


def may_be_empty(node: Node) -> bool:
    match node:
        case Series():
            return all(map(may_be_empty, node.parts))
        case Choice():
            return any(map(may_be_empty, node.options))
        case Repeat():
            return node.least == 0 or may_be_empty(node.body)
    return isinstance(node, Look)


def looking(node: Node, behind: bool = False) -> Node:
    """`(?=node)` or `(?<=node)`, where one character decides it."""
    match node:
        case Char():
            return Look(node.members, behind=behind)
        case Look():
            return node
        case Choice():
            return Choice(tuple(looking(option, behind) for option in node.options))
        case Series() if all(isinstance(part, Look) for part in node.parts):
            return node
        case Repeat(least=1) if not behind and isinstance(node.body, Char):
            return looking(node.body)
    raise NotCompilableError("it looks further than one character ahead or behind")


def negated(test: Node) -> Node:
    """The opposite of what `looking` gave."""
    if isinstance(test, Choice):
        return Series(tuple(map(negated, test.options)))
    if isinstance(test, Series):
        return Choice(tuple(map(negated, test.parts)))
    assert isinstance(test, Look)
    return Look(~test.members, not test.at_edge, test.behind)


def possessive(node: Node) -> Node:
    """A repeat that never gives back: it stops only at its limit, or where the next character does not fit."""
    if not (isinstance(node, Repeat) and isinstance(node.body, Char)) or node.lazy:
        raise NotCompilableError("it has an atomic or possessive group")
    until_misfit = series(node, negated(looking(node.body)))
    return until_misfit if node.most is None else choice(Repeat(node.body, node.most, node.most), until_misfit)


def word_boundary(word: CharSet) -> Node:
    after, before = Look(word, behind=True), Look(word)
    return choice(series(after, negated(before)), series(negated(after), before))


def line_start(also_at_end: bool) -> Node:
    return choice(TEXT_START, series(Look(CharSet.of("\n"), behind=True), Look(EVERYTHING, also_at_end)))
