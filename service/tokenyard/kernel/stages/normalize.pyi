from collections.abc import Iterable, Sequence
from typing import Self

from typing_extensions import disjoint_base

from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.core.vocabulary import Vocabulary
from tokenyard.kernel.stages.matchers import Matcher
from tokenyard.kernel.stages.text import Normalizer

@disjoint_base
class CharMap(Normalizer):
    def __new__(cls, indices: CharTable, replacements: Vocabulary) -> Self: ...

def char_map(ranges: Iterable[tuple[int, int, str | None]]) -> CharMap: ...

@disjoint_base
class ByteMap(Normalizer):
    def __new__(cls, alphabet: str) -> Self: ...

@disjoint_base
class Replace(Normalizer):
    def __new__(cls, matcher: Matcher, content: str, to_last: bool = False) -> Self: ...

@disjoint_base
class Prefix(Normalizer):
    def __new__(cls, prefix: str, unless: Sequence[str] = (), only_first: bool = False) -> Self: ...

@disjoint_base
class Strip(Normalizer):
    def __new__(cls, white: CharTable, left: bool, right: bool) -> Self: ...
