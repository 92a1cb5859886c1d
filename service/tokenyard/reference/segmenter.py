"""The segmenter, which divides a text into the keys of the cache.

Every character has a kind, such as letter or space. A rule is four sets of kinds, one for each of the two characters
before a gap and the two after it. A boundary goes in each gap where some rule accepts all four. This rule puts one
between a letter and a space, whatever is further out:

>>> def kind_of(character):
...     return "space" if character == " " else "letter"
>>> anything = {"letter", "space", "edge"}
>>> segments("to be  or", kind_of, [(anything, {"letter"}, {"space"}, anything)], edge="edge")
['to', ' be', '  or']

The fast twin is `kernel/engine/segmenter.pyx`. The real rules are derived in `tokenizer/patterns/`, or written in
`tokenizer/segmenters.py`.
"""

from collections.abc import Callable, Container, Sequence
from itertools import pairwise
from typing import TypeVar

Kind = TypeVar("Kind")


def segments(
    text: str, kind_of: Callable[[str], Kind], rules: Sequence[Sequence[Container[Kind]]], edge: Kind
) -> list[str]:
    """`edge` is the kind of what lies before the text's start and after its end."""
    kinds = [edge, *map(kind_of, text), edge]

    def is_boundary(gap: int) -> bool:
        around = kinds[gap - 1 : gap + 3]
        return any(all(kind in accepted for kind, accepted in zip(around, rule, strict=True)) for rule in rules)

    boundaries = [0, *filter(is_boundary, range(1, len(text))), len(text)]
    return [text[start:end] for start, end in pairwise(boundaries) if start < end]
