"""One process that serves requests."""

import asyncio
import gc
import itertools
import logging
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from mmap import mmap
from types import FrameType

import uvicorn

from tokenyard.api.app import create_app
from tokenyard.api.service import Service
from tokenyard.server.connections import Connections
from tokenyard.server.memory import trim_heap, tune_heap
from tokenyard.server.protocol import HttpProtocol
from tokenyard.server.seat import Seat

logger = logging.getLogger(__name__)

_TICKS_PER_CHECK = 2  # uvicorn ticks ten times a second.
_TICKS_PER_TRIM = 100
_SPARE_HEAP_BYTES = 64 << 20  # Between trims. With less, a busy worker keeps returning pages and faulting them in.
_ACCEPT_SECONDS = 0.025
_ACCEPTS_AT_ONCE = 128
_HANDOVERS_AT_ONCE = 128
_FAREWELL_SECONDS = 1  # For clients to read their 503s, once the time to stop has run out.
# The event loop waits this long for the GIL after each system call, while another thread collects metrics.
_SWITCH_SECONDS = 0.0005


class Worker(uvicorn.Server):
    def __init__(
        self,
        service: Service,
        seat: Seat,
        mid_answer: mmap,
        render_metrics: Callable[[], bytes],
        on_ready: Callable[[], None],
        on_tick: Callable[[], None],
    ) -> None:
        settings = service.settings
        self._connections = Connections(service, mid_answer)
        config = uvicorn.Config(
            create_app(service, render_metrics),
            interface="asgi3",
            http=partial(HttpProtocol, group=self._connections),  # type: ignore[arg-type]
            ws="none",
            lifespan="off",
            workers=1,
            log_config=None,
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=settings.keep_alive_timeout,
        )
        super().__init__(config)
        self._service = service
        self._seat = seat
        self._on_ready = on_ready
        self._on_tick = on_tick
        self._shutdown_delay = settings.shutdown_delay
        self._retired_at: float | None = None
        self._adoptions: set[asyncio.Task[None]] = set()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._loop = asyncio.get_running_loop()
        (self._listener,) = sockets or []
        self._on_tick()
        gc.freeze()  # What is loaded by now is never freed, and collections that scan it would pause requests.
        tune_heap(_SPARE_HEAP_BYTES)
        sys.setswitchinterval(_SWITCH_SECONDS)
        await super().startup(sockets)
        self._accepting = asyncio.create_task(self._accept_in_bursts())
        self._loop.add_reader(self._seat.inbox, self._take_over)
        self._on_ready()

    def retire(self) -> None:
        """Gives way to a successor, which gets each connection between two requests. Call it on another thread."""
        asyncio.run_coroutine_threadsafe(self._retire(), self._loop).result()

    async def _retire(self) -> None:
        self._retired_at = time.monotonic()
        self._loop.remove_reader(self._seat.inbox)
        self._stop_listening()
        self._connections.hand_over = self._seat.hand_over
        await self._hand_over()

    async def _hand_over(self) -> None:
        for number, connection in enumerate(list(self._connections.all), 1):
            connection.parse()
            if number % _HANDOVERS_AT_ONCE == 0:
                await asyncio.sleep(_ACCEPT_SECONDS)  # The successor empties its inbox meanwhile.

    async def on_tick(self, counter: int) -> bool:
        self._look_after(counter)
        if self._retired_at is not None:
            await self._hand_over()
            is_overdue = time.monotonic() - self._retired_at > self._service.settings.work_timeout
            if is_overdue or not (self._connections.all or self._adoptions):
                self._shutdown_delay = 0
                return True
        return await super().on_tick(counter)

    def _look_after(self, counter: int) -> None:
        self._on_tick()
        if counter % _TICKS_PER_CHECK == 0:
            self._connections.check()
        if counter % _TICKS_PER_TRIM == 0:
            trim_heap()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        ticking = asyncio.create_task(self._tick_while_stopping())
        # Answers close their connections from here on, so that clients move to another replica between requests.
        self.server_state.lame_duck = True
        for connection in self._connections.all:
            connection.retire(0)
        await asyncio.sleep(self._shutdown_delay)
        if self._retired_at is None:
            self._accept_waiting(self.config.backlog)  # Closing would reset these.
        self._stop_listening()
        await asyncio.gather(*self._adoptions)
        try:
            await asyncio.wait_for(super().shutdown(), self._service.settings.shutdown_timeout)
        except TimeoutError:
            await self._cut_off_requests()
        ticking.cancel()

    async def _cut_off_requests(self) -> None:
        """Each gets a 503, unless its answer has begun."""
        logger.warning("Ending %d connections that outlasted --shutdown-timeout.", len(self._connections.all))
        for connection in list(self._connections.all):
            connection.cut_off_answer()
        for task in self.server_state.tasks:
            task.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wait_tasks_to_complete(), _FAREWELL_SECONDS)

    async def _tick_while_stopping(self) -> None:
        for counter in itertools.count():
            self._look_after(counter)
            await asyncio.sleep(0.1)

    def _stop_listening(self) -> None:
        self._accepting.cancel()
        for server in self.servers:
            server.close()
        self._listener.close()

    async def _accept_in_bursts(self) -> None:
        """uvloop accepts one client in each turn of the loop, so under load a probe could wait for seconds."""
        while True:
            await asyncio.sleep(0 if self._accept_waiting(_ACCEPTS_AT_ONCE) else _ACCEPT_SECONDS)

    def _accept_waiting(self, most: int) -> bool:
        """Whether more may be waiting."""
        try:
            for _ in range(most):
                self._adopt(self._listener.accept()[0])
        except OSError:
            return False
        return True

    def _take_over(self) -> None:
        for client, unparsed in self._seat.take_over():
            self._adopt(client, unparsed)

    def _adopt(self, client: socket.socket, inherited: bytes | None = None) -> None:
        task = asyncio.create_task(self._connect(client, inherited))
        self._adoptions.add(task)
        task.add_done_callback(self._adoptions.discard)

    async def _connect(self, client: socket.socket, inherited: bytes | None) -> None:
        protocol = HttpProtocol(self.config, self.server_state, {}, group=self._connections, inherited=inherited)
        with suppress(OSError):  # It may have left already.
            await self._loop.connect_accepted_socket(lambda: protocol, client)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's, this does not raise the signal again afterwards: an orderly stop exits with 0."""
        if sig == signal.SIGINT:
            self._shutdown_delay = 0  # Someone at a terminal, with no load balancer to wait for.
        self._service.stopping = self.should_exit = True
