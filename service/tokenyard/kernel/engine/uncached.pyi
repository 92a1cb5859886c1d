from collections.abc import Iterable
from typing import Self, final

from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.core.saving import Block
from tokenyard.kernel.models.base import TokenizerModel
from tokenyard.kernel.stages.text import Stage
from tokenyard.spec import Wrapping

@final
class UncachedEncoder:
    def __new__(
        cls, stages: Iterable[Stage], model: TokenizerModel, is_special: Block, wrapping: Wrapping, white: CharTable
    ) -> Self: ...
