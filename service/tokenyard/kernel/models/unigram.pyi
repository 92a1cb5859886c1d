from typing import final

from tokenyard import spec
from tokenyard.kernel.core.trie import Trie
from tokenyard.kernel.models.base import TokenizerModel

@final
class Unigram(TokenizerModel):
    trie: Trie
    unknown_score: float
    def __init__(self, spec: spec.Unigram, byte_ids: dict[int, int], carries_total: bool) -> None: ...
    def score(self, id: int) -> float: ...
