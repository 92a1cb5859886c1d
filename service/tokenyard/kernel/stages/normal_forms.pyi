from collections.abc import Iterable
from typing import Self, final

from tokenyard.kernel.stages.text import Normalizer

@final
class NormalForm(Normalizer):
    def __new__(
        cls,
        decompositions: dict[str, str],
        orders: dict[str, int],
        compositions: dict[str, str],
        unstable: Iterable[str],
    ) -> Self: ...
