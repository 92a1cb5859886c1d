from typing import Self, final

from tokenyard.kernel.engine.cache import SegmentCache
from tokenyard.kernel.engine.uncached import UncachedEncoder

@final
class CachedEncoder:
    def __new__(cls, cache: SegmentCache, uncached: UncachedEncoder) -> Self: ...
