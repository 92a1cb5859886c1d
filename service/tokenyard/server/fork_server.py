"""The process that starts and kills a worker's helpers.

The worker cannot fork them itself: it has threads, and a helper would inherit its clients' sockets and bodies.
"""

import asyncio
import itertools
import os
import signal
import socket
import struct
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from tokenyard.server.processes import Closable, fork, signal_at_parents_end

_COMMAND = struct.Struct("<BQ")  # One of the next, and a helper's number.
_START, _KILL = 0, 1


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
            socket.send_fds(self._control, [_COMMAND.pack(_START, number)], [theirs.fileno()])
        return number, ours

    def kill_helper(self, number: int) -> None:
        with suppress(OSError):
            self._control.sendall(_COMMAND.pack(_KILL, number))

    async def fatal_signal(self, number: int) -> int:
        """What ended a helper whose socket has closed, or 0 if that is not known. Use it in place of `kill_helper`."""
        try:
            ours, theirs = socket.socketpair()
            with ours:
                with theirs:
                    socket.send_fds(self._control, [_COMMAND.pack(_KILL, number)], [theirs.fileno()])
                ours.setblocking(False)
                return int.from_bytes(await asyncio.get_running_loop().sock_recv(ours, 1))
        except OSError:
            self.kill_helper(number)
            return 0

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
        message, descriptors, _, _ = socket.recv_fds(control, _COMMAND.size, 1)
        if not message:
            break
        command, number = _COMMAND.unpack(message)
        fatal_signal = _kill(pids.pop(number)) if command == _KILL and number in pids else 0
        for descriptor in descriptors:
            with socket.socket(fileno=descriptor) as channel, suppress(OSError):
                if command == _START:
                    pids[number] = fork(partial(run_helper, channel), closing=[control])
                else:
                    channel.send(bytes([fatal_signal]))
    for pid in pids.values():
        _kill(pid)


def _kill(pid: int) -> int:
    """The signal that ended it, which is another if it was dead already."""
    os.kill(pid, signal.SIGKILL)
    _, status = os.waitpid(pid, 0)
    return os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0
