"""Runs several workers on one socket: replaces those that die, passes signals on, and sums their metrics.

uvicorn's own supervisor restarts workers on SIGHUP, which loses their caches, and cannot gather from them.
"""

import logging
import multiprocessing
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait

from prometheus_client import Metric

from tokenyard.api.metrics import combine
from tokenyard.errors import TokenyardError
from tokenyard.server.child import FAILED, READY, RELOAD, REPORT, run_child
from tokenyard.server.signals import on_hangup
from tokenyard.settings import Settings
from tokenyard.store import Store

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_REPORT_SECONDS = 3
_RETRY_SECONDS = 5  # Before another try at a worker that could not start.
_EXIT_SECONDS = 2


class Child:
    def __init__(self, store: Store, settings: Settings, listener: socket.socket) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.commands, child_commands = spawn.Pipe()
        self.events, child_events = spawn.Pipe()
        self.process = spawn.Process(target=run_child, args=(store, settings, listener, child_commands, child_events))
        self.process.start()
        child_commands.close()
        child_events.close()
        self.ready = False
        self.failure: TokenyardError | None = None
        self.metrics: list[Metric] = []
        self._reports_due = 0

    def command(self, message: str) -> None:
        with suppress(OSError):  # It has died, which the supervisor learns when `events` closes.
            self.commands.send(message)
            self._reports_due += message == REPORT

    def await_report(self, deadline: float) -> None:
        """Past the deadline its previous metrics are used, so that one busy worker does not fail the scrape."""
        with suppress(EOFError, OSError):
            while self._reports_due and self.commands.poll(max(0, deadline - time.monotonic())):
                self.metrics = self.commands.recv()
                self._reports_due -= 1


class Supervisor:
    def __init__(self, store: Store, settings: Settings, listener: socket.socket) -> None:
        self._store = store
        self._settings = settings
        self._listener = listener
        self._children: list[Child] = []
        self._exited_metrics: list[Metric] = []  # Dead workers' counts, so that no counter goes down.
        self._loaded_refs: list[str] = []
        self._started = False
        self._next_start = 0.0
        self._reload_asked = False
        self._stop_signal: int | None = None

    def run(self, announce: Callable[[list[str]], None]) -> None:
        on_hangup(lambda: setattr(self, "_reload_asked", True))
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _frame: setattr(self, "_stop_signal", received))
        try:
            while self._stop_signal is None:
                self._start_missing_children()
                self._read_events()
                if not self._started and all(child.ready for child in self._children):
                    self._started = True
                    announce(self._loaded_refs)
                if self._reload_asked:
                    self._reload_asked = False
                    for child in self._children:
                        child.command(RELOAD)
        finally:
            self._stop_children()

    def _start_missing_children(self) -> None:
        while len(self._children) < self._settings.workers and time.monotonic() >= self._next_start:
            self._children.append(Child(self._store, self._settings, self._listener))

    def _read_events(self) -> None:
        readable = wait([child.events for child in self._children], _POLL_SECONDS)
        for child in [child for child in self._children if child.events in readable]:
            try:
                kind, content = child.events.recv()
                if kind == READY:
                    child.ready, self._loaded_refs = True, content
                elif kind == FAILED:
                    child.failure = content
                else:
                    child.events.send(self._gather_metrics())
            except (EOFError, OSError):
                self._reap(child)

    def _gather_metrics(self) -> list[Metric]:
        serving = [child for child in self._children if child.ready]
        for child in serving:
            child.command(REPORT)
        deadline = time.monotonic() + _REPORT_SECONDS
        for child in serving:
            child.await_report(deadline)
        return combine([*(child.metrics for child in serving), self._exited_metrics])

    def _reap(self, child: Child) -> None:
        child.process.join(_EXIT_SECONDS)
        child.process.kill()
        self._children.remove(child)
        counts = [metric for metric in child.metrics if metric.type != "gauge"]
        self._exited_metrics = combine([self._exited_metrics, counts])
        if self._stop_signal is not None:
            return
        error = child.failure or TokenyardError(f"Worker {child.process.pid} exited with {child.process.exitcode}.")
        if not self._started or not (child.ready or self._children):
            raise error
        logger.error("%s Another worker will take its place.", error)
        if not child.ready:
            self._next_start = time.monotonic() + _RETRY_SECONDS

    def _stop_children(self) -> None:
        self._listener.close()
        self._stop_signal = self._stop_signal or signal.SIGTERM
        for child in self._children:
            child.process.terminate()
        deadline = time.monotonic() + self._settings.shutdown_delay + self._settings.shutdown_timeout + _EXIT_SECONDS
        while self._children and time.monotonic() < deadline:
            self._read_events()
        for child in self._children:
            child.process.kill()
