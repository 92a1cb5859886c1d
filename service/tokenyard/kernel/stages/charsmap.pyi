from collections.abc import Sequence
from typing import Self

from typing_extensions import disjoint_base

from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.stages.text import Normalizer

@disjoint_base
class Charsmap(Normalizer): ...

@disjoint_base
class ByGrapheme(Charsmap):
    def __new__(cls, compiled: bytes, roles: CharTable, from_start: bool, /) -> Self: ...

@disjoint_base
class SentencePiece(Charsmap):
    def __new__(
        cls, compiled: bytes, protected: Sequence[bytes], adds_prefix: bool, collapses_spaces: bool, /
    ) -> Self: ...
