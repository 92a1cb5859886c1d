"""A worker that runs under the supervisor, and its side of their two pipes.

On `orders`, the supervisor sends RELOAD, or REPORT and gets this worker's metrics back.
On `news`, the worker sends READY or FAILED once, and then SCRAPE, to get every worker's metrics.
"""

import os
import signal
import socket
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from prometheus_client import Metric

from tokenyard.api.logs import configure_logs
from tokenyard.api.metrics import collect
from tokenyard.api.process import exit_now, on_hangup
from tokenyard.api.service import Service
from tokenyard.errors import TokenyardError
from tokenyard.settings import Settings
from tokenyard.store import Store

RELOAD, REPORT = "reload", "report"
READY, FAILED, SCRAPE = "ready", "failed", "scrape"


def run_child(store: Store, settings: Settings, listener: socket.socket, orders: Connection, news: Connection) -> None:
    on_hangup(lambda: None)  # The supervisor passes it on.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    configure_logs(settings)
    try:
        service = Service(store, settings)
    except TokenyardError as error:
        news.send((FAILED, error))
        return

    from tokenyard.api.worker import Worker  # The supervisor imports this module too, and has no use for Litestar.

    scraping = threading.Lock()

    def gather_metrics() -> list[Metric]:
        with scraping:
            news.send((SCRAPE, None))
            metrics: list[Metric] = news.recv()
            return metrics

    def on_ready() -> None:
        news.send((READY, service.loaded_refs()))
        threading.Thread(target=_follow_orders, args=(service, orders), name="orders", daemon=True).start()

    Worker(service, gather_metrics, on_ready).run([listener])
    exit_now()


def _follow_orders(service: Service, orders: Connection) -> None:
    with suppress(EOFError, OSError):
        while True:
            if orders.recv() == RELOAD:
                service.reloader.request()
            else:
                orders.send(collect(service))
    os.kill(os.getpid(), signal.SIGTERM)  # The supervisor is gone, and an orphan would keep the port.
