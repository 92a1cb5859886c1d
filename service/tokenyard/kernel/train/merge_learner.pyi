from collections.abc import Iterable

from typing_extensions import disjoint_base

@disjoint_base
class MergeLearner:
    def __init__(
        self,
        words: Iterable[tuple[Iterable[int], int]],
        alphabet_size: int,
        *,
        by_likelihood: bool = False,
        min_count: int = 1,
    ) -> None:
        """Takes each distinct word's symbols and count. A pair scores its count or, `by_likelihood`, its count over
        the product of its symbols' counts."""

    def best(self) -> tuple[int, int, float] | None:
        """The symbols and score of the pair that scores highest, among those seen `min_count` times."""

    def merge(self) -> None:
        """Replaces the best pair with a new symbol, numbered after all the others."""

    def skip(self) -> None:
        """Gives up the best pair for good."""
