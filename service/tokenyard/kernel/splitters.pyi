from collections.abc import Sequence

from tokenyard.kernel.chars import CharTable
from tokenyard.kernel.finders import Finder
from tokenyard.kernel.text import Stage
from tokenyard.spec import AddedToken, Behavior

class Split(Stage):
    def __init__(self, finder: Finder, behavior: Behavior = "Isolated", invert: bool = False) -> None: ...

class AddedTokens(Stage):
    def __init__(
        self, tokens: Sequence[AddedToken], spellings: list[bytes], white: CharTable, word: CharTable
    ) -> None: ...
