from collections.abc import Iterable

from tokenyard.kernel.text import Stage

class NormalForm(Stage):
    def __init__(
        self,
        decompositions: dict[str, str],
        orders: dict[str, int],
        compositions: dict[str, str],
        unstable: Iterable[str],
    ) -> None: ...
