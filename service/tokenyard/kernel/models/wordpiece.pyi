from typing_extensions import disjoint_base

from tokenyard import spec
from tokenyard.kernel.core.trie import Trie
from tokenyard.kernel.models.base import TokenizerModel

@disjoint_base
class WordPiece(TokenizerModel):
    trie: Trie
    max_chars: int
    prefix: bytes
    def __init__(self, spec: spec.WordPiece) -> None: ...
