from collections.abc import Iterable
from typing import Self, final

from typing_extensions import disjoint_base

from tokenyard.kernel.core.saving import Rebuilt

@final
class Text: ...

@disjoint_base
class Stage(Rebuilt): ...

class Normalizer(Stage): ...
class Splitter(Stage): ...

@final
class Stages(Rebuilt):
    def __new__(cls, stages: Iterable[Stage]) -> Self: ...
    def parts(self, source: str, parse_specials: bool = False) -> list[tuple[bytes, int | None]]: ...
