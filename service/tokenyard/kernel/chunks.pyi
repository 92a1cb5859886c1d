from collections.abc import Iterable

from tokenyard.kernel.chars import CharTable
from tokenyard.kernel.model import Model
from tokenyard.kernel.text import Stage
from tokenyard.spec import Wrapping

class ChunkEncoder:
    def __init__(
        self, stages: Iterable[Stage], model: Model, is_special: bytes, wrapping: Wrapping, white: CharTable
    ) -> None: ...
