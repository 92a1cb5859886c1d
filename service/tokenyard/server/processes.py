"""Starting and ending processes.

Every process is forked, so it shares its parent's tokenizers, starts in milliseconds, and cannot load another set.
Only a process with no other thread may fork.
"""

import ctypes
import fcntl
import gc
import logging
import os
import platform
import resource
import signal
import sys
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from typing import NoReturn, Protocol

logger = logging.getLogger(__name__)

MOST_FILES = 1 << 20
_EXPECTED_FILES = 32_000
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36  # From prctl.h.
_CLONE_FILES = 0x400  # From sched.h.
_SYS_CLONE = {"x86_64": 56, "aarch64": 220}.get(platform.machine()) if sys.maxsize > 1 << 32 else None
_libc = ctypes.PyDLL(None, use_errno=True) if sys.platform == "linux" else None


class Closable(Protocol):
    def close(self) -> None: ...


def fork(main: Callable[[], None], *, closing: Iterable[Closable]) -> int:
    """Runs `main` in a new process, and returns its id. The child closes what only its parent should hold."""
    return os.fork() or _run_child(main, closing)


def fork_sharing_files(main: Callable[[], None]) -> int | None:
    """As `fork`, but a file that either process opens or closes is open or closed in both. None if the system cannot.

    Neither Python nor the C library has a call for this that goes on with the same stack.
    """
    if not (_libc and _SYS_CLONE):
        return None
    pid: int = _libc.syscall(*map(ctypes.c_long, (_SYS_CLONE, _CLONE_FILES | signal.SIGCHLD, 0, 0, 0, 0)))
    if pid < 0:
        logger.warning("If this worker dies, its clients will get no 503: %s", os.strerror(ctypes.get_errno()))
        return None
    return pid or _run_child(main, ())


def _run_child(main: Callable[[], None], closing: Iterable[Closable]) -> NoReturn:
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


def signal_at_parents_end(number: signal.Signals) -> None:
    """Linux only. Elsewhere a helper ends when it next finds its socket closed."""
    if _libc:
        _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(number))


def adopt_orphans() -> None:
    """Makes a dead worker's processes ours, as they are anyway in a container, so that their CPU time still counts."""
    if _libc:
        _libc.prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def reap_orphans(workers: Container[int]) -> None:
    if sys.platform == "linux":
        with suppress(ChildProcessError):
            while (
                ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            ) and ended.si_pid not in workers:
                os.waitpid(ended.si_pid, 0)


def allow_many_connections() -> None:
    """Call it before there are threads. With them, Linux pauses a process each time that its table of files grows."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # The usual soft limit of 1,024 is one that a single client could fill.
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, MOST_FILES), hard))
    with suppress(OSError):
        os.close(fcntl.fcntl(2, fcntl.F_DUPFD, min(_EXPECTED_FILES, hard - 1)))


def exit_now() -> NoReturn:
    """Exits without waiting for other threads, or freeing every object."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
