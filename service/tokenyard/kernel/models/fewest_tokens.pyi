from collections.abc import Sequence

from typing_extensions import disjoint_base

from tokenyard.kernel.models.base import TokenizerModel

@disjoint_base
class FewestTokens(TokenizerModel):
    def __init__(self, tokens: Sequence[bytes]) -> None: ...
