from typing import Self, final

from tokenyard.kernel.engine.cache import SegmentCache
from tokenyard.kernel.engine.uncached import UncachedEncoder
from tokenyard.kernel.engine.whole_words import WholeWords

@final
class CachedEncoder:
    def __new__(cls, cache: SegmentCache, uncached: UncachedEncoder, whole_words: WholeWords) -> Self: ...
