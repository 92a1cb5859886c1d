"""The process that answers a worker's clients with a 503 if the worker dies.

It shares the worker's table of open files, so it holds every connection at no cost, and sleeps until it is needed.
"""

import mmap
import os
import select
import signal
import socket
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from tokenyard.api.problems import OverloadedError, closing_response
from tokenyard.server.processes import MOST_FILES, fork_sharing_files, signal_at_parents_end

_FAREWELL = OverloadedError("The process that had this connection ended. Try again.")
_LINGER_SECONDS = 10
_DISCARDED_BYTES = 1 << 18


class Keeper:
    """The worker's handle on it. Make it before the worker has threads."""

    def __init__(self) -> None:
        self.mid_answer = mmap.mmap(-1, MOST_FILES)
        """For each descriptor, whether it has been sent only part of an answer, which a 503 would corrupt."""
        self.pid = fork_sharing_files(partial(_keep, os.getpid(), self.mid_answer))
        self._has_ended = False

    def has_ended(self) -> bool:
        if self.pid and not self._has_ended:
            self._has_ended = os.waitpid(self.pid, os.WNOHANG)[0] != 0
        return self._has_ended

    def stop(self) -> None:
        if self.pid and not self._has_ended:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)


def _keep(worker: int, mid_answer: mmap.mmap) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # Some are sent to the whole group.
    signal_at_parents_end(signal.SIGUSR1)
    while os.getppid() == worker:
        signal.sigwait([signal.SIGUSR1])

    clients, response = _close_all_but_clients(), closing_response(_FAREWELL)
    for descriptor, client in clients.items():
        with suppress(OSError):
            if not mid_answer[descriptor]:
                client.send(response, socket.MSG_DONTWAIT)
            client.shutdown(socket.SHUT_WR)
    _linger(clients)


def _close_all_but_clients() -> dict[int, socket.socket]:
    """The supervisor learns of the worker's death when its pipes close."""
    os.closerange(0, 2)  # The table may be full, and listing it takes a place.
    clients = {}
    for descriptor in [int(path.name) for path in Path("/proc/self/fd").iterdir()]:
        if descriptor <= 2:
            continue
        try:
            each = socket.socket(fileno=descriptor)
        except OSError:
            os.close(descriptor)
            continue
        if each.family == socket.AF_UNIX or each.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
            each.close()
        else:
            clients[descriptor] = each
    return clients


def _linger(clients: dict[int, socket.socket]) -> None:
    """Most clients read nothing until they have sent everything."""
    arrivals = select.poll()
    for descriptor in clients:
        arrivals.register(descriptor, select.POLLIN)
    deadline = time.monotonic() + _LINGER_SECONDS
    while clients and (seconds := deadline - time.monotonic()) > 0:
        for descriptor, _ in arrivals.poll(seconds * 1000):
            with suppress(OSError):
                if clients[descriptor].recv(_DISCARDED_BYTES, socket.MSG_DONTWAIT):
                    continue
            arrivals.unregister(descriptor)
            clients.pop(descriptor).close()
