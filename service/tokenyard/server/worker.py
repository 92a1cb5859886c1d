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

from tokenyard.api.app import create_app
from tokenyard.api.service import Service
from tokenyard.server.memory import start_trimming_heap
from tokenyard.server.protocol import HttpProtocol

_TICKS_PER_CHECK = 2  # uvicorn ticks ten times a second.
_ACCEPT_SECONDS = 0.025
# The event loop waits this long for the GIL after each system call, while a pool thread runs Python.
_SWITCH_SECONDS = 0.0005


class Worker(uvicorn.Server):
    def __init__(
        self, service: Service, gather_metrics: Callable[[], list[Metric]], on_ready: Callable[[], None]
    ) -> None:
        settings = service.settings
        config = uvicorn.Config(
            create_app(service, gather_metrics),
            interface="asgi3",
            http=HttpProtocol,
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
        self._accepting = asyncio.create_task(self._accept_in_bursts(sockets or []))
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.freeze()  # What is loaded by now is never freed, and collections that scan it would pause requests.
        start_trimming_heap()
        self._service.reloader.start()
        threading.Thread(target=self._service.context.models.warm, name="prices", daemon=True).start()
        self._on_ready()

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_PER_CHECK == 0:
            now = time.monotonic()
            for connection in list(self.server_state.connections):
                if isinstance(connection, HttpProtocol):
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
        self._accepting.cancel()
        waiting = _accept_waiting(sockets or [])  # Closing would reset these.
        for server in self.servers:
            server.close()
        for listener in sockets or []:
            listener.close()
        await self._adopt(waiting)
        await super().shutdown()

    async def _accept_in_bursts(self, listeners: list[socket.socket]) -> None:
        """uvloop accepts one client in each turn of the loop, so under load a probe could wait for seconds."""
        while True:
            await asyncio.sleep(_ACCEPT_SECONDS)
            if waiting := _accept_waiting(listeners):
                await asyncio.shield(self._adopt(waiting))

    async def _adopt(self, clients: list[socket.socket]) -> None:
        loop = asyncio.get_running_loop()
        adoptions = (loop.connect_accepted_socket(self._new_protocol, client) for client in clients)
        await asyncio.gather(*adoptions, return_exceptions=True)  # Some will have left already.

    def _new_protocol(self) -> HttpProtocol:
        return HttpProtocol(self.config, self.server_state, app_state={})

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's, this does not raise the signal again afterwards: an orderly stop exits with 0."""
        if sig == signal.SIGINT:
            self._shutdown_delay = 0  # Someone at a terminal, with no load balancer to wait for.
            self.force_exit = self.should_exit
        self._service.stopping = self.should_exit = True


def _accept_waiting(listeners: list[socket.socket]) -> list[socket.socket]:
    clients = []
    for listener in listeners:
        with suppress(OSError):
            while True:
                clients.append(listener.accept()[0])
    return clients
