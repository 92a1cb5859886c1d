"""The usual ways to join a pair of texts, for the files and classes that name only the ids around one text."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from tokenyard.spec import Slot, Template, Wrapping

Style = Callable[[Sequence[int], Sequence[int]], Wrapping]


def template(first: Iterable[int | Literal["A", "B"]], second: Iterable[int | Literal["A", "B"]] = ()) -> Template:
    """The slots whose type id is 0, and then those whose type id is 1."""
    return (*(Slot(each, 0) for each in first), *(Slot(each, 1) for each in second))


def like_bert(before: Sequence[int], after: Sequence[int]) -> Wrapping:
    return Wrapping(template([*before, "A", *after]), template([*before, "A", *after], ["B", *after]))


def like_roberta(before: Sequence[int], after: Sequence[int]) -> Wrapping:
    return Wrapping(template([*before, "A", *after]), template([*before, "A", *after, *after, "B", *after]))


def like_t5(before: Sequence[int], after: Sequence[int], separator: Sequence[int] = ()) -> Wrapping:
    return Wrapping(template([*before, "A", *after]), template([*before, "A", *after, *separator, "B", *after]))


def like_whisper(before: Sequence[int], after: Sequence[int]) -> Wrapping:
    return Wrapping(template([*before, "A", *after]), template([*before, "A"], ["B", *after]))


def like_llama(before: Sequence[int], after: Sequence[int]) -> Wrapping:
    return Wrapping(template([*before, "A", *after]), template([*before, "A", *after], [*before, "B", *after]))
