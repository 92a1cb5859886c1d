from collections.abc import Container, Iterable, Sequence
from typing import Self, final

from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.core.saving import Rebuilt
from tokenyard.kernel.core.vocabulary import Vocabulary

EDGE: int
MAX_RULES: int

@final
class Segmenter(Rebuilt):
    def __new__(
        cls,
        kinds: CharTable,
        rules: Sequence[Sequence[Container[int]]],
        special_endings: Iterable[int] = (),
        simd: bool = True,
    ) -> Self: ...
    def segments(self, text: str) -> list[str]: ...

def windows_in_tokens(
    vocabulary: Vocabulary, kinds: CharTable, excluded: Container[int]
) -> list[tuple[int, int, int, int]]: ...
def adjacent_kinds(vocabulary: Vocabulary, kinds: CharTable, excluded: Container[int]) -> set[tuple[int, int]]: ...
