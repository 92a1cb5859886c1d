"""Returning free memory to the operating system."""

import ctypes
import sys
import threading
import time

_TRIM_SECONDS = 10
_M_ARENA_MAX = -8  # From malloc.h.


def start_trimming_heap() -> None:
    """glibc keeps what large requests free, so a worker's memory would creep up and never come down."""
    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    if libc is None or not hasattr(libc, "malloc_trim"):
        return
    libc.mallopt(_M_ARENA_MAX, 1)  # A thread's own arena is never trimmed at its top.

    def repeat() -> None:
        while True:
            time.sleep(_TRIM_SECONDS)
            libc.malloc_trim(ctypes.c_size_t(0))

    threading.Thread(target=repeat, name="trim", daemon=True).start()
