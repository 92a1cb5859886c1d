from collections.abc import Iterable

from typing_extensions import disjoint_base

@disjoint_base
class PieceLearner:
    def __init__(self, words: Iterable[tuple[str, int]], max_length: int) -> None:
        """Starts from every character, and the substrings of up to `max_length` that occur twice."""

    def __len__(self) -> int: ...
    def items(self) -> list[tuple[str, float]]:
        """Each piece and its probability, in the order of their code points."""

    def coverage(self) -> list[float]:
        """How many characters of the corpus each piece accounts for. Infinite for a single character."""

    def fit(self) -> None:
        """One round of expectation maximization."""

    def losses(self) -> list[float]:
        """What dropping each piece would cost in log-likelihood. Infinite for a single character."""

    def keep(self, indices: Iterable[int]) -> None:
        """Drops all other pieces, but for single characters."""
