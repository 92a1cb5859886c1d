"""Capping a process's memory, and returning what is free to the operating system. Both need Linux."""

import ctypes
import resource
import sys
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # From malloc.h.
_MAPPED_FROM_BYTES = 4 << 20

_libc = ctypes.CDLL(None) if sys.platform == "linux" else None
_glibc = _libc if hasattr(_libc, "malloc_trim") else None


def tune_heap(spare_bytes: int = 2 * _MAPPED_FROM_BYTES) -> None:
    """Left alone, glibc moves ever larger blocks into its heap, where their memory stays after they are freed."""
    if _glibc:
        _glibc.mallopt(_M_ARENA_MAX, 1)  # A thread's own arena is never trimmed at its top.
        _glibc.mallopt(_M_MMAP_THRESHOLD, _MAPPED_FROM_BYTES)
        _glibc.mallopt(_M_TRIM_THRESHOLD, spare_bytes)


def trim_heap() -> None:
    if _glibc:
        _glibc.malloc_trim(ctypes.c_size_t(0))


class MemoryCap:
    """Limits what this process allocates from now on. Past the limit, Python raises MemoryError."""

    def __init__(self) -> None:
        self._start = _data_bytes()
        self._outer_limit, self._hard_limit = resource.getrlimit(resource.RLIMIT_DATA)

    def allow(self, size: int) -> None:
        if self._start:
            limit = self._start + size
            if self._outer_limit != resource.RLIM_INFINITY:
                limit = min(limit, self._outer_limit)
            resource.setrlimit(resource.RLIMIT_DATA, (limit, self._hard_limit))

    def used(self) -> int:
        return _data_bytes() - self._start


def _data_bytes() -> int:
    """What RLIMIT_DATA limits, or 0 where that is not known."""
    try:
        return int(Path("/proc/self/status").read_bytes().partition(b"VmData:")[2].split()[0]) << 10
    except (OSError, IndexError):
        return 0
