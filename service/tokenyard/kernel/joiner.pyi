from enum import IntEnum

from tokenyard.kernel.ids import Ids
from tokenyard.kernel.vocabulary import Vocabulary

class Role(IntEnum):
    ORDINARY = 0
    SPECIAL = 1
    GAP = 2

class Joiner:
    def __init__(self, surfaces: Vocabulary, roles: bytes) -> None: ...
    def select(self, ids: list[int], skip_special: bool) -> Ids: ...
    def join(self, ids: Ids, start: int, end: int) -> bytes: ...
