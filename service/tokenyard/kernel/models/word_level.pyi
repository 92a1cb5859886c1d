from typing_extensions import disjoint_base

from tokenyard.kernel.core.vocabulary import Vocabulary
from tokenyard.kernel.models.base import TokenizerModel

@disjoint_base
class WordLevel(TokenizerModel):
    def __init__(self, vocabulary: Vocabulary, unknown_id: int | None) -> None: ...
