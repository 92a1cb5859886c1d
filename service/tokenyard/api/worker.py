"""One process that serves requests."""

import gc
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType

import uvicorn
from prometheus_client import Metric

from tokenyard.api.app import App
from tokenyard.api.connection import Connection
from tokenyard.api.service import Service

_TICKS_PER_CHECK = 2  # uvicorn ticks ten times a second.
# The event loop waits this long for the GIL after each system call, while a pool thread runs Python.
_SWITCH_SECONDS = 0.0005


class Worker(uvicorn.Server):
    def __init__(
        self, service: Service, gather_metrics: Callable[[], list[Metric]], on_ready: Callable[[], None]
    ) -> None:
        settings = service.settings
        config = uvicorn.Config(
            App(service, gather_metrics),
            interface="asgi3",
            http=Connection,
            ws="none",
            lifespan="off",
            workers=1,
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=settings.keep_alive_timeout,
            timeout_lame_duck=settings.shutdown_delay,
            timeout_graceful_shutdown=settings.shutdown_timeout,
        )
        super().__init__(config)
        self._service = service
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.freeze()  # What is loaded by now stays, and walking it would pause requests.
        self._service.reloader.start()
        threading.Thread(target=self._service.context.models.warm, name="prices", daemon=True).start()
        self._on_ready()

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_CHECK == 0:
            now = time.monotonic()
            for connection in list(self.server_state.connections):
                if isinstance(connection, Connection):
                    connection.check_progress(now, self._service.settings.read_timeout)
        return await super().on_tick(counter)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's, this does not raise the signal again afterwards: an orderly stop exits with 0."""
        if sig == signal.SIGINT:
            self.config.timeout_lame_duck = 0  # Someone at a terminal, with no load balancer to wait for.
            self.force_exit = self.should_exit
        self._service.stopping = self.should_exit = True
