from tokenyard import spec
from tokenyard.kernel.model import Model
from tokenyard.kernel.vocabulary import Vocabulary

class Bpe(Model):
    def __init__(self, spec: spec.Bpe, vocabulary: Vocabulary, byte_ids: dict[int, int]) -> None: ...
    def trace(self, data: bytes, banned: set[int]) -> tuple[list[int], list[tuple[int, int, int]]]: ...
