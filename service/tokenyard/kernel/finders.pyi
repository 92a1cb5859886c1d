from collections.abc import Callable, Iterable

from tokenyard.kernel.chars import CharTable

class Finder: ...

class Literal(Finder):
    def __init__(self, wanted: str) -> None: ...

class Characters(Finder):
    def __init__(self, table: CharTable, runs: bool = False) -> None: ...

class Callback(Finder):
    def __init__(self, find_spans: Callable[[str], Iterable[tuple[int, int]]]) -> None: ...
