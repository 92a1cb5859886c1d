from collections.abc import Container, Sequence

from tokenyard.kernel.chars import CharTable
from tokenyard.kernel.vocabulary import Vocabulary

class Cutter:
    def __init__(
        self,
        kinds: CharTable,
        rules: Sequence[Sequence[Container[int]]],
        trailing_space_differs: bool = False,
        vectors: bool = True,
    ) -> None: ...
    def chunks(self, text: str) -> list[str]: ...

def kinds_side_by_side(vocabulary: Vocabulary, kinds: CharTable, excluded: Container[int]) -> set[tuple[int, int]]: ...
