"""Loads the store, and forks the workers that serve it: at the start, when one dies, and after each reload.

It takes no requests, so loading stalls nobody. uvicorn's own supervisor has each worker load for itself.
"""

import logging
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import wait

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from tokenyard.api.auth import ApiKeys
from tokenyard.api.cors import Cors
from tokenyard.api.metrics import Counts, render
from tokenyard.errors import TokenyardError
from tokenyard.server.child import BROKEN, EXITING, READY, REPORT, RETIRE, Child
from tokenyard.server.memory import tune_heap
from tokenyard.server.process_metrics import ProcessMetrics
from tokenyard.server.processes import adopt_orphans, reap_orphans
from tokenyard.server.reload import Reloader
from tokenyard.server.seat import Seat
from tokenyard.settings import Settings
from tokenyard.store import Store

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_REPORT_SECONDS = 3
_RETRY_SECONDS = 5  # Before another try at a worker that could not start.
_EXIT_SECONDS = 2


class Supervisor:
    def __init__(self, store: Store, settings: Settings, listener: socket.socket) -> None:
        ApiKeys(settings.api_keys), Cors(settings.cors_origins)  # A mistake in these should stop the start here.
        self._settings = settings
        self._listener = listener
        self._seats = [Seat() for _ in range(settings.workers)]
        self._children: list[Child] = []
        self._ended_counts = Counts()  # Those of workers that have ended, so that no counter goes down.
        self._process_metrics = ProcessMetrics()
        self._reloads = self._restarts = 0
        self._is_swapping = False
        self._started = False
        self._next_start = 0.0
        self._is_hung_up = False
        self._stop_signals: list[int] = []
        signal.signal(signal.SIGHUP, lambda _signal, _frame: setattr(self, "_is_hung_up", True))
        tune_heap()
        adopt_orphans()
        self._reloader = Reloader(store, settings)

    def run(self, announce: Callable[[list[str]], None]) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _frame: self._stop_signals.append(received))
        try:
            while not self._stop_signals:
                self._fill_seats()
                self._read_events()
                if self._all_seats_are_served():
                    if not self._started:
                        self._started = True
                        announce(self._loaded_refs())
                    self._advance_reload()
                elif self._reloader.is_loading:
                    self._finish_reload()
        finally:
            self._stop_children()

    def _loaded_refs(self) -> list[str]:
        return [loaded.ref for loaded in self._reloader.context.registry]

    def _all_seats_are_served(self) -> bool:
        return sum(child.is_ready and not child.is_outdated for child in self._children) == len(self._seats)

    def _advance_reload(self) -> None:
        if self._is_swapping:
            self._is_swapping = False
            self._reloads += 1
            logger.info("Reloaded: %s", ", ".join(self._loaded_refs()))
        if self._is_hung_up:
            self._is_hung_up, self._reloader.is_asked = False, True
        self._reloader.start_if_due()
        self._finish_reload()

    def _finish_reload(self) -> None:
        if self._reloader.finish_if_done():
            self._is_swapping = True
            for child in self._children:
                child.is_outdated = True

    def _fill_seats(self) -> None:
        if self._reloader.is_loading or time.monotonic() < self._next_start:  # A fork must wait for the thread.
            return
        for seat in self._seats:
            if seat.has_room() and all(child.is_outdated for child in self._children if child.seat is seat):
                others = [other for other in self._seats if other is not seat]
                try:
                    child = Child(self._reloader.context, self._listener, seat, [*self._children, *others])
                except OSError as error:
                    self._after_failure(f"A worker could not be started: {error.strerror}.", was_ready=False)
                else:
                    self._children.append(child)

    def _read_events(self) -> None:
        for child in self._children:
            child.refresh_counts()
        reap_orphans([child.pid for child in self._children])
        readable = wait([child.events for child in self._children], _POLL_SECONDS)
        for child in [child for child in self._children if child.events in readable]:
            try:
                kind, content = child.events.recv()
                if kind == READY:
                    child.keeper_pid = content
                    self._seat(child)
                elif kind == BROKEN:
                    logger.error("Worker %d has lost a process. Another worker will take its place.", child.pid)
                    self._restarts += 1
                    child.is_outdated = True
                elif kind == EXITING:
                    child.counts, child.is_ready = content, False
                else:
                    child.events.send_bytes(render(self._gather_metrics()))
            except (EOFError, OSError):
                self._reap(child)

    def _seat(self, successor: Child) -> None:
        successor.is_ready = True
        for child in self._children:
            if child.seat is successor.seat and child is not successor and child.is_outdated and not child.is_retired:
                child.is_retired = True
                child.command(RETIRE)

    def _gather_metrics(self) -> list[Metric]:
        reporting = [child for child in self._children if child.is_ready]
        for child in reporting:
            child.command(REPORT)
        deadline = time.monotonic() + _REPORT_SECONDS
        for child in reporting:
            child.await_report(deadline)
        counts = sum((child.counts for child in self._children), self._ended_counts)
        keepers = [child.keeper_pid for child in self._children]
        return [*counts.metrics(self._loaded_refs()), *self._own_metrics(), *self._process_metrics.collect(keepers)]

    def _own_metrics(self) -> Iterator[Metric]:
        reloader, workers = self._reloader, self._settings.workers
        versions = GaugeMetricFamily(
            "tokenyard_tokenizer_loaded", "1 for each loaded version.", labels=("tokenizer", "algorithm", "digest")
        )
        for loaded in reloader.context.registry:
            versions.add_metric((loaded.ref, loaded.manifest.algorithm, loaded.manifest.digest[:12]), 1)
        yield versions
        reloads = CounterMetricFamily("tokenyard_reloads", "Reloads of the store, by each worker.", labels=["result"])
        reloads.add_metric(["success"], self._reloads * workers)
        reloads.add_metric(["failure"], reloader.failures * workers)
        yield reloads
        yield GaugeMetricFamily(
            "tokenyard_last_reload_successful",
            "0 while a failed reload leaves old tokenizers serving.",
            reloader.up_to_date,
        )
        serving = sum(child.is_ready and not child.is_retired for child in self._children)
        yield GaugeMetricFamily("tokenyard_workers", "Worker processes that are serving.", serving)
        yield CounterMetricFamily("tokenyard_worker_restarts", "Workers replaced after a failure.", self._restarts)
        yield GaugeMetricFamily(
            "tokenyard_inflight_limit_bytes",
            "Bytes past which requests get a 503.",
            self._settings.max_inflight_bytes * serving,
        )

    def _reap(self, child: Child) -> None:
        status = os.waitstatus_to_exitcode(os.waitpid(child.pid, 0)[1])
        if child.is_ready:
            child.await_report(0)
        child.close()
        child.seat.vacate(child.place)
        self._children.remove(child)
        self._ended_counts += child.counts.without_gauges()
        if not (self._stop_signals or child.is_retired):
            self._after_failure(f"Worker {child.pid} exited with {status}.", was_ready=child.is_ready or status == 0)

    def _after_failure(self, message: str, *, was_ready: bool) -> None:
        if not self._started or not (was_ready or self._children):
            raise TokenyardError(message)
        logger.error("%s Another worker will take its place.", message)
        self._restarts += 1
        if not was_ready:
            self._next_start = time.monotonic() + _RETRY_SECONDS

    def _stop_children(self) -> None:
        self._listener.close()
        self._stop_signals = self._stop_signals or [signal.SIGTERM]
        for child in self._children:
            os.kill(child.pid, self._stop_signals[0])
        deadline = time.monotonic() + self._settings.shutdown_delay + self._settings.shutdown_timeout + _EXIT_SECONDS
        # A later Ctrl+C means now.
        while self._children and time.monotonic() < deadline and signal.SIGINT not in self._stop_signals[1:]:
            self._read_events()
        for child in self._children:
            os.kill(child.pid, signal.SIGKILL)
