from collections.abc import Callable, Container

from tokenyard.kernel.chars import CharTable
from tokenyard.kernel.vocabulary import Vocabulary

class Cutter:
    def __init__(
        self, kinds: CharTable, rule: Callable[[int, int, int, int], bool], trailing_space_differs: bool = False
    ) -> None: ...

def kinds_side_by_side(vocabulary: Vocabulary, kinds: CharTable, excluded: Container[int]) -> set[tuple[int, int]]: ...
