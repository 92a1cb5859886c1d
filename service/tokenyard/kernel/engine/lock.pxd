"""A lock for many readers or one writer, which gives up instead of sleeping.

It is held for microseconds, which is less than it takes to wake a thread. A longer wait means that the holder is not
running: the system has paused it, or it was left behind by a fork. The caller then does without the cache.
"""

from libc.stdint cimport uint32_t
from libcpp.atomic cimport atomic

ctypedef atomic[uint32_t] Lock  # The number of readers, plus WRITER while one writes or waits to.

cdef enum:
    WRITER = 1 << 30
    PATIENCE = 1 << 19  # Looks at the lock before giving up, which take about 0.2 ms.


cdef inline bint start_reading(Lock* lock) noexcept nogil:
    cdef uint32_t seen
    for _ in range(<int>PATIENCE):
        seen = lock.load()
        if seen < WRITER and lock.compare_exchange_strong(seen, seen + 1):
            return True
    return False


cdef inline void stop_reading(Lock* lock) noexcept nogil:
    lock.fetch_sub(1)


cdef inline bint start_writing(Lock* lock) noexcept nogil:
    cdef bint claimed = False
    for _ in range(<int>PATIENCE):
        if not claimed and lock.load() < WRITER:
            claimed = lock.fetch_or(WRITER) < WRITER
        if claimed and lock.load() == WRITER:
            return True
    if claimed:
        stop_writing(lock)
    return False


cdef inline bint start_writing_if_free(Lock* lock) noexcept nogil:
    cdef uint32_t free = 0
    return lock.compare_exchange_strong(free, WRITER)


cdef inline void stop_writing(Lock* lock) noexcept nogil:
    lock.fetch_sub(WRITER)
