from typing import Self, final

__pyx_capi__: dict[str, object]  # The functions that other compiled modules call.

@final
class SegmentCache:
    hits: int
    misses: int
    evictions: int
    entries: int
    size_bytes: int
    capacity_bytes: int
    def __new__(cls, capacity: int) -> Self: ...
