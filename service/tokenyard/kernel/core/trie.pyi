from collections.abc import Container, Sequence
from typing import Self, final

@final
class Trie:
    def __new__(cls, tokens: Sequence[bytes] = (), excluded: Container[int] = ...) -> Self: ...
    def prefixes(self, data: bytes) -> list[tuple[int, int]]: ...
