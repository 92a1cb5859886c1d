from collections.abc import Container, Sequence
from typing import Self, final

from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.core.vocabulary import Vocabulary

@final
class Segmenter:
    def __new__(
        cls,
        kinds: CharTable,
        rules: Sequence[Sequence[Container[int]]],
        trailing_space_differs: bool = False,
        simd: bool = True,
    ) -> Self: ...
    def segments(self, text: str) -> list[str]: ...

def adjacent_kinds(vocabulary: Vocabulary, kinds: CharTable, excluded: Container[int]) -> set[tuple[int, int]]: ...
