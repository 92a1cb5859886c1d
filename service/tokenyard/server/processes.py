"""Starting and ending processes.

Every process is forked, so it shares its parent's tokenizers, starts in milliseconds, and cannot load another set.
Only a process with no other thread may fork.
"""

import ctypes
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterable
from typing import NoReturn, Protocol

logger = logging.getLogger(__name__)

_PR_SET_PDEATHSIG = 1  # From prctl.h.
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


class Closable(Protocol):
    def close(self) -> None: ...


def fork(main: Callable[[], None], *, closing: Iterable[Closable]) -> int:
    """Runs `main` in a new process, and returns its id. The child closes what only its parent should hold."""
    if pid := os.fork():
        return pid
    status = 1
    try:
        gc.freeze()  # A collection would write to every inherited object, and so copy its page.
        for inherited in closing:
            inherited.close()
        main()
        status = 0
    except BaseException:
        logger.exception("A process failed")
    finally:
        os._exit(status)


def die_with_parent() -> None:
    """Linux only. Elsewhere a helper ends when it next finds its socket closed."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def exit_now() -> NoReturn:
    """Exits without waiting for other threads, or freeing every object."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
