from collections.abc import Iterable, Sequence

from tokenyard.kernel.chars import CharTable
from tokenyard.kernel.finders import Finder
from tokenyard.kernel.text import Stage

class CharMap(Stage):
    def __init__(self, ranges: Iterable[tuple[int, int, str | None]]) -> None: ...

class ByteMap(Stage):
    def __init__(self, alphabet: str) -> None: ...

class Replace(Stage):
    def __init__(self, finder: Finder, content: str, to_last: bool = False) -> None: ...

class Prefix(Stage):
    def __init__(self, prefix: str, unless: Sequence[str] = (), only_first: bool = False) -> None: ...

class Strip(Stage):
    def __init__(self, white: CharTable, left: bool, right: bool) -> None: ...
