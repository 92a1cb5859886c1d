from collections.abc import Iterable
from typing import Self, final

from tokenyard.kernel.stages.text import Stage

@final
class OnDemand(Stage):
    def __new__(cls, steps: list[tuple[Stage, Iterable[str]]]) -> Self: ...
