"""What a lone worker, the supervisor and its children all need of the operating system."""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

_POOL_NICENESS = 10
_TRIM_SECONDS = 10
_M_ARENA_MAX = -8  # From malloc.h.


def on_hangup(action: Callable[[], object]) -> None:
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda _signal, _frame: action())


def keep_returning_free_memory() -> None:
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


def give_way() -> None:
    """Lowers this thread's priority, so that the event loop keeps up even where they share one core."""
    if sys.platform == "linux":  # Elsewhere a priority belongs to the whole process.
        with suppress(OSError):
            os.nice(_POOL_NICENESS)


def exit_now() -> NoReturn:
    """Exits without waiting for pool threads, whose requests have been given up."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
