from typing import final

from tokenyard import spec
from tokenyard.kernel.core.vocabulary import Vocabulary
from tokenyard.kernel.models.base import TokenizerModel

@final
class Bpe(TokenizerModel):
    def __init__(self, spec: spec.Bpe, vocabulary: Vocabulary, byte_ids: dict[int, int]) -> None: ...
    def trace(self, data: bytes, banned: set[int]) -> tuple[list[int], list[tuple[int, int, int]]]: ...
