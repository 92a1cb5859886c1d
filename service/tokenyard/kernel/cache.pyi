class WordCache:
    hits: int
    misses: int
    evictions: int
    entries: int
    size_bytes: int
    capacity_bytes: int
    def __init__(self, capacity: int) -> None: ...
