"""A worker as the supervisor sees it, and the worker's side of their two pipes.

On `commands`, the supervisor sends RETIRE, or REPORT and gets the worker's counts back.
On `events`, the worker sends READY with its keeper's id, BROKEN if its fork server or its keeper has died, SCRAPE to
get the text of /metrics, and at its end EXITING with its last counts.
"""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from tokenyard.api.admission import Admission
from tokenyard.api.calls import Operation
from tokenyard.api.metrics import Counts, add_figures, read_figures
from tokenyard.api.problems import NotReadyError
from tokenyard.api.routes import ROUTES
from tokenyard.api.service import Service
from tokenyard.operations.context import Context
from tokenyard.server.fork_server import ForkServer
from tokenyard.server.helper import Helper
from tokenyard.server.helper_pool import HelperPool
from tokenyard.server.keeper import Keeper
from tokenyard.server.processes import Closable, allow_many_connections, fork
from tokenyard.server.seat import Seat
from tokenyard.server.worker import Worker

RETIRE, REPORT = "retire", "report"
READY, BROKEN, SCRAPE, EXITING = "ready", "broken", "scrape", "exiting"

_REPORT_EVERY_SECONDS = 0.1


class Child:
    def __init__(self, context: Context, listener: socket.socket, seat: Seat, closing: Iterable[Closable]) -> None:
        self.seat = seat
        self.place = seat.reserve()
        self.commands, commands = Pipe()
        self.events, events = Pipe()
        with commands, events:
            self.pid = fork(lambda: _run(context, listener, seat, commands, events), closing=[self, *closing])
        self.is_ready = False
        self.is_outdated = False
        """Whether another should take its seat. It serves until that one is ready."""
        self.is_retired = False
        self.keeper_pid: int | None = None
        self.counts = Counts()
        self._reports_due = 0
        self._next_report = 0.0

    def command(self, message: str) -> None:
        with suppress(OSError):  # It has died, which the supervisor learns when `events` closes.
            self.commands.send(message)
            self._reports_due += message == REPORT

    def refresh_counts(self) -> None:
        """Without waiting. If the worker dies, its counts are those that it last reported."""
        if self.is_ready and time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + _REPORT_EVERY_SECONDS
            self.await_report(0)
            if not self._reports_due:
                self.command(REPORT)

    def await_report(self, deadline: float) -> None:
        """Past the deadline its previous counts are used, so that one busy worker does not fail the scrape."""
        with suppress(EOFError, OSError):
            while self._reports_due and self.commands.poll(max(0, deadline - time.monotonic())):
                self.counts = self.commands.recv()
                self._reports_due -= 1

    def close(self) -> None:
        self.commands.close()
        self.events.close()


def _run(context: Context, listener: socket.socket, seat: Seat, commands: Connection, events: Connection) -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    _map_caches(context)
    operations = {route.path: Operation(route, context) for route in ROUTES}
    fork_server = ForkServer(
        lambda channel: Helper(channel, operations, context.registry).run(), closing=[listener, seat, commands, events]
    )
    allow_many_connections()
    keeper = Keeper()
    admission = Admission(context.settings.max_inflight_bytes)
    pool = HelperPool(fork_server, seat, admission, context.settings)
    service = Service(context, admission, pool)
    sending, scraping = threading.Lock(), threading.Lock()
    is_broken = False

    def tell(kind: str, content: Any = None) -> None:
        with sending, suppress(OSError):
            events.send((kind, content))

    def render_metrics() -> bytes:
        with scraping:
            tell(SCRAPE)
            try:
                return events.recv_bytes()
            except (EOFError, OSError):
                raise NotReadyError("The server is stopping: its supervisor has ended.") from None

    def own_counts() -> Counts:
        figures = add_figures([read_figures(context.registry), *pool.figures()])
        return Counts(service.request_metrics.by_route_and_status(), figures, admission.inflight_bytes)

    def on_ready() -> None:
        tell(READY, keeper.pid)
        threading.Thread(target=_follow, args=(commands, worker, own_counts), name="commands", daemon=True).start()

    def on_tick() -> None:
        nonlocal is_broken
        pool.tick()
        if not is_broken and (fork_server.has_ended() or keeper.has_ended()):
            is_broken = True
            tell(BROKEN)

    worker = Worker(service, seat, keeper.mid_answer, render_metrics, on_ready, on_tick)
    worker.run([listener])
    tell(EXITING, own_counts())
    fork_server.stop()
    keeper.stop()


def _map_caches(context: Context) -> None:
    """A cache is mapped at its first use, which in a helper would count against that request's memory."""
    for loaded in context.registry:
        with suppress(MemoryError):
            loaded.tokenizer.count("")


def _follow(commands: Connection, worker: Worker, own_counts: Callable[[], Counts]) -> None:
    with suppress(EOFError, OSError):
        while True:
            if commands.recv() == RETIRE:
                worker.retire()
            else:
                commands.send(own_counts())
    os.kill(os.getpid(), signal.SIGINT)  # The supervisor is gone, and an orphan would keep the port.
