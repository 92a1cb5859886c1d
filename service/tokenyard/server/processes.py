"""Starting and ending processes.

Every process is forked, so it shares its parent's tokenizers, starts in milliseconds, and cannot load another set.
Only a process with no other thread may fork.
"""

import ctypes
import fcntl
import gc
import logging
import os
import resource
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NoReturn, Protocol

logger = logging.getLogger(__name__)

_EXPECTED_FILES = 32_000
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


def allow_many_connections() -> None:
    """Call it before there are threads. With them, Linux pauses a process each time that its table of files grows."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # The usual soft limit of 1,024 is one that a single client could fill.
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with suppress(OSError):
        os.close(fcntl.fcntl(2, fcntl.F_DUPFD, min(_EXPECTED_FILES, hard - 1)))


def exit_now() -> NoReturn:
    """Exits without waiting for other threads, or freeing every object."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
