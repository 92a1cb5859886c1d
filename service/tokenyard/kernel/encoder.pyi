from typing import Protocol

from tokenyard.kernel.cache import WordCache
from tokenyard.kernel.chunks import ChunkEncoder
from tokenyard.kernel.cutter import Cutter
from tokenyard.kernel.ids import Ids
from tokenyard.kernel.text import Stage
from tokenyard.spec import Wrapping

class _Plan(Protocol):
    outer: list[Stage]
    cutter: Cutter | None
    needs_origins: bool

class Encoder:
    def __init__(self, plan: _Plan, cache: WordCache, chunks: ChunkEncoder, wrapping: Wrapping) -> None: ...
    def count(self, text: str, wrap: bool, parse_specials: bool) -> int: ...
    def encode(
        self,
        text: str,
        wrap: bool,
        parse_specials: bool,
        offset_unit: str | None = None,
        randomness: float | None = None,
        seed: int = 0,
    ) -> Ids: ...
    def find_added(self, text: str, ids: set[int]) -> tuple[int, int] | None: ...
    def words(self, text: str, parse_specials: bool) -> list[tuple[bytes, list[int], bool]]: ...
