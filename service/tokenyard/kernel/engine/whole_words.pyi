from typing import Any, final

from tokenyard.kernel.engine.uncached import UncachedEncoder

@final
class WholeWords:
    def __init__(self, spellings: list[bytes], uncached: UncachedEncoder) -> None: ...
    def __setstate__(self, state: Any) -> None: ...
