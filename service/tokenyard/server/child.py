"""A worker that runs under the supervisor, and its side of their two pipes.

On `commands`, the supervisor sends RELOAD, or REPORT and gets this worker's metrics back.
On `events`, the worker sends READY or FAILED once, and then SCRAPE, to get every worker's metrics.
"""

import os
import signal
import socket
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from prometheus_client import Metric

from tokenyard.api.metrics import collect
from tokenyard.api.service import Service
from tokenyard.errors import TokenyardError
from tokenyard.server.logs import configure_logs
from tokenyard.server.signals import exit_now, on_hangup
from tokenyard.settings import Settings
from tokenyard.store import Store

RELOAD, REPORT = "reload", "report"
READY, FAILED, SCRAPE = "ready", "failed", "scrape"


def run_child(
    store: Store, settings: Settings, listener: socket.socket, commands: Connection, events: Connection
) -> None:
    on_hangup(lambda: None)  # The supervisor passes it on.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    configure_logs(settings)
    try:
        service = Service(store, settings)
    except TokenyardError as error:
        events.send((FAILED, error))
        return

    from tokenyard.server.worker import Worker  # The supervisor imports this module too, and need not load Litestar.

    scraping = threading.Lock()

    def gather_metrics() -> list[Metric]:
        with scraping:
            events.send((SCRAPE, None))
            metrics: list[Metric] = events.recv()
            return metrics

    def on_ready() -> None:
        events.send((READY, service.loaded_refs()))
        threading.Thread(target=_follow_commands, args=(service, commands), name="commands", daemon=True).start()

    Worker(service, gather_metrics, on_ready).run([listener])
    exit_now()


def _follow_commands(service: Service, commands: Connection) -> None:
    with suppress(EOFError, OSError):
        while True:
            if commands.recv() == RELOAD:
                service.reloader.request()
            else:
                commands.send(collect(service))
    os.kill(os.getpid(), signal.SIGTERM)  # The supervisor is gone, and an orphan would keep the port.
