from collections.abc import Sequence
from typing import final

@final
class PairTable: ...

def min_key(keys: Sequence[int], simd: bool) -> int: ...
