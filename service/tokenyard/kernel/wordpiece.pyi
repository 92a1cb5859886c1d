from tokenyard import spec
from tokenyard.kernel.model import Model
from tokenyard.kernel.trie import Trie

class WordPiece(Model):
    trie: Trie
    max_chars: int
    prefix: bytes
    def __init__(self, spec: spec.WordPiece) -> None: ...
