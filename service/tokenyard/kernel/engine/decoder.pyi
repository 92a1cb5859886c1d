from enum import IntEnum
from typing import Self, final

from tokenyard.kernel.core.ids import Ids
from tokenyard.kernel.core.saving import Block, Rebuilt
from tokenyard.kernel.core.vocabulary import Vocabulary

class IdRole(IntEnum):
    ORDINARY = 0
    SPECIAL = 1
    GAP = 2

@final
class ByteDecoder(Rebuilt):
    def __new__(cls, surfaces: Vocabulary, roles: Block) -> Self: ...
    def select(self, ids: list[int], skip_special: bool) -> Ids: ...
    def join(self, ids: Ids, start: int, end: int) -> bytes: ...
