from collections.abc import Sequence

from tokenyard.kernel.chars import CharTable
from tokenyard.kernel.text import Stage

class ByGrapheme(Stage):
    def __init__(self, compiled: bytes, roles: CharTable, from_start: bool, /) -> None: ...

class SentencePiece(Stage):
    def __init__(self, compiled: bytes, protected: Sequence[bytes], adds_prefix: bool, squeezes: bool, /) -> None: ...
