"""The process that starts and kills a worker's helpers.

The worker cannot fork them itself: it has threads, and a helper would inherit its clients' sockets and bodies.
"""

import itertools
import os
import signal
import socket
import struct
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from tokenyard.server.processes import Closable, fork, signal_at_parents_end

_NUMBER = struct.Struct("<Q")  # With a socket it starts the helper of that number, and without one it kills it.


class ForkServer:
    """The worker's handle on it. Make it before the worker has threads or clients."""

    def __init__(self, run_helper: Callable[[socket.socket], None], *, closing: Iterable[Closable]) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            self._pid = fork(partial(_serve, theirs, run_helper), closing=[self._control, *closing])
        self._numbers = itertools.count()
        self._has_ended = False

    def start_helper(self) -> tuple[int, socket.socket]:
        """Its number and its socket, which can be written to at once. If it cannot start, the socket closes."""
        number = next(self._numbers)
        ours, theirs = socket.socketpair()
        with theirs, suppress(OSError):
            socket.send_fds(self._control, [_NUMBER.pack(number)], [theirs.fileno()])
        return number, ours

    def kill_helper(self, number: int) -> None:
        with suppress(OSError):
            self._control.sendall(_NUMBER.pack(number))

    def has_ended(self) -> bool:
        self._has_ended = self._has_ended or os.waitpid(self._pid, os.WNOHANG)[0] != 0
        return self._has_ended

    def stop(self) -> None:
        """Returns once it and every helper have ended."""
        self._control.close()
        if not self._has_ended:
            os.waitpid(self._pid, 0)


def _serve(control: socket.socket, run_helper: Callable[[socket.socket], None]) -> None:
    signal_at_parents_end(signal.SIGKILL)
    # These are often sent to the whole group, and helpers must finish their requests while the worker stops.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    pids: dict[int, int] = {}  # A helper is reaped only when it is killed, so its id cannot be another's by then.
    while True:
        message, descriptors, _, _ = socket.recv_fds(control, _NUMBER.size, 1)
        if not message:
            break
        (number,) = _NUMBER.unpack(message)
        if descriptors:
            with socket.socket(fileno=descriptors[0]) as channel, suppress(OSError):
                pids[number] = fork(partial(run_helper, channel), closing=[control])
        elif number in pids:
            _kill(pids.pop(number))
    for pid in pids.values():
        _kill(pid)


def _kill(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
