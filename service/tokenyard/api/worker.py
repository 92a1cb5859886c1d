"""One process that serves requests."""

import asyncio
import gc
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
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
            timeout_graceful_shutdown=settings.shutdown_timeout,
        )
        super().__init__(config)
        self._service = service
        self._on_ready = on_ready
        self._shutdown_delay = settings.shutdown_delay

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

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Answers close their connections from here on, so that clients move to another replica between requests.
        self.server_state.lame_duck = True
        for connection in list(self.server_state.connections):
            connection.retire(0)
        deadline = time.monotonic() + self._shutdown_delay
        while time.monotonic() < deadline and not self.force_exit:
            await asyncio.sleep(0.05)
        for client in self._stop_listening(sockets or []):
            with suppress(OSError):
                await asyncio.get_running_loop().connect_accepted_socket(self._new_connection, client)
        await super().shutdown()

    def _stop_listening(self, listeners: list[socket.socket]) -> list[socket.socket]:
        """Returns the clients that were waiting to be accepted, which closing would have reset."""
        clients = []
        for listener, server in zip(listeners, self.servers, strict=True):
            with suppress(OSError):
                while True:
                    clients.append(listener.accept()[0])
            server.close()
            listener.close()
        return clients

    def _new_connection(self) -> Connection:
        return Connection(self.config, self.server_state, app_state={})

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's, this does not raise the signal again afterwards: an orderly stop exits with 0."""
        if sig == signal.SIGINT:
            self._shutdown_delay = 0  # Someone at a terminal, with no load balancer to wait for.
            self.force_exit = self.should_exit
        self._service.stopping = self.should_exit = True
