from tokenyard import spec
from tokenyard.kernel.model import Model
from tokenyard.kernel.trie import Trie

class Unigram(Model):
    trie: Trie
    unknown_score: float
    def __init__(self, spec: spec.Unigram, byte_ids: dict[int, int], carries_total: bool) -> None: ...
    def score(self, id: int) -> float: ...
