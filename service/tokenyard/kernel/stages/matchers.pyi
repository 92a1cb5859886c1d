from collections.abc import Callable, Iterable
from typing import Self

from typing_extensions import disjoint_base

from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.core.saving import Rebuilt

@disjoint_base
class Matcher(Rebuilt): ...

@disjoint_base
class Literal(Matcher):
    def __new__(cls, wanted: str) -> Self: ...

@disjoint_base
class Characters(Matcher):
    def __new__(cls, table: CharTable, runs: bool = False) -> Self: ...

@disjoint_base
class Callback(Matcher):
    def __new__(cls, find_spans: Callable[[str], Iterable[tuple[int, int]]]) -> Self: ...
