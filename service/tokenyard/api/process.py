"""What a lone worker, the supervisor and its children all need of the operating system."""

import ctypes
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import NoReturn

_TRIM_SECONDS = 10


def on_hangup(action: Callable[[], object]) -> None:
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda _signal, _frame: action())


def keep_returning_free_memory() -> None:
    """glibc keeps what large requests free, so a worker's memory would creep up and never come down."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None

    def repeat() -> None:
        while trim:
            time.sleep(_TRIM_SECONDS)
            trim(ctypes.c_size_t(0))

    threading.Thread(target=repeat, name="trim", daemon=True).start()


def exit_now() -> NoReturn:
    """Exits without waiting for pool threads, whose requests have been given up."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
