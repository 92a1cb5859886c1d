"""uvicorn's HTTP protocol, with the limits that it lacks: on clients that stall, and on endless headers."""

import asyncio
from typing import Any, Literal

import httptools
import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tokenyard.api.problems import PROBLEM_JSON, StalledError, problem_for
from tokenyard.api.request_state import DISCONNECTED, STALLED
from tokenyard.errors import InvalidRequestError, LimitError, TokenyardError

Awaited = Literal["first request", "next request", "headers", "body", "reading"]

_MAX_HEADER_BYTES = 64 << 10
_PROGRESS_BYTES = 16 << 10  # A body has stalled if less than this arrives within the read timeout.
_LAST_REQUEST_SECONDS = 1


class _CoalescingWriter:
    """Stands in for one response's transport, and writes the head together with the start of the body.

    uvicorn writes them apart, and the second system call is a large part of a small request's time.
    """

    __slots__ = ("_head", "_transport")

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def close(self) -> None:
        self._transport.close()


class HttpProtocol(HttpToolsProtocol):
    _received = 0
    _header_bytes = 0
    _drains = 0
    _state: object = None
    _state_since = 0.0

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        before = self.cycle
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
            return
        except httptools.HttpParserError:
            self._close_with(InvalidRequestError("The request is not valid HTTP/1.1. Is the URL's scheme http?"))
            return

        cycle = self.cycle
        if cycle is not before or (cycle and cycle.body and not cycle.response_complete):
            self._header_bytes = 0
            return
        self._header_bytes += len(data)
        if self._header_bytes > _MAX_HEADER_BYTES:
            self._close_with(LimitError(f"The headers are past the limit of {_MAX_HEADER_BYTES} bytes. Send fewer."))

    def _start_asgi_task(self, cycle: Any, app: Any) -> None:
        # No body follows a `100 Continue` or the answer to a HEAD, so neither may be held back.
        if not cycle.waiting_for_100_continue and cycle.scope["method"] != "HEAD":
            cycle.transport = _CoalescingWriter(self.transport)
        super()._start_asgi_task(cycle, app)

    def on_response_complete(self) -> None:
        """As uvicorn's, but with no timer to set and cancel: `check_progress` closes idle connections."""
        self.flow.resume_reading()
        if self.pipeline and not self.transport.is_closing():
            self._start_asgi_task(*self.pipeline.pop())

    def shutdown(self) -> None:
        if self._waiting_for()[0] in ("first request", "headers"):
            # A request is on its way. Closing now would fail it, since proxies do not retry a POST.
            self.retire(0)
            self.loop.call_later(_LAST_REQUEST_SECONDS, super().shutdown)
        else:
            super().shutdown()

    def connection_lost(self, exc: Exception | None) -> None:
        if self.cycle:
            self._flag_scope(DISCONNECTED)
        super().connection_lost(exc)

    def resume_writing(self) -> None:
        self._drains += 1
        super().resume_writing()

    def check_progress(self, now: float, timeout: float) -> None:
        """Ends a wait on the client that has lasted too long. The server polls this, so requests need no timers."""
        waiting_for, progress = self._waiting_for()
        if waiting_for is None and not self.pipeline:
            self.flow.resume_reading()  # A large body leaves it paused, and then the client's leaving goes unseen.
        if waiting_for == "next request":
            timeout = self.timeout_keep_alive
        state = (waiting_for, progress, self.cycle)
        if state != self._state:
            self._state, self._state_since = state, now
        elif now - self._state_since < timeout:
            return
        elif waiting_for == "reading":
            self.transport.abort()
        elif waiting_for == "body":
            self._flag_scope(STALLED)
            self.cycle.message_event.set()
        elif waiting_for == "headers":
            self._close_with(StalledError(f"The headers stalled for {timeout:g} s (read_timeout). Send them at once."))
        elif waiting_for:
            self.transport.close()

    def _waiting_for(self) -> tuple[Awaited | None, object]:
        """What we are waiting for the client to do, and a value that changes as it makes progress."""
        if unsent := self.transport.get_write_buffer_size():
            return "reading", (unsent, self._drains)
        cycle = self.cycle
        if cycle and not cycle.response_complete:
            reading_body = cycle.more_body and not self.pipeline
            return "body" if reading_body else None, self._received // _PROGRESS_BYTES
        if self.scope and not (cycle and cycle.scope is self.scope):
            return "headers", None
        return "next request" if cycle else "first request", None

    def _flag_scope(self, key: str) -> None:
        scope: Any = self.cycle.scope
        scope[key] = True

    def _close_with(self, error: TokenyardError) -> None:
        if not (self.cycle and self.cycle.response_started and not self.cycle.response_complete):
            problem = problem_for(error)
            body = msgspec.json.encode(problem)
            head = (
                f"HTTP/1.1 {problem.status} {problem.title}\r\ncontent-type: {PROBLEM_JSON}\r\n"
                f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
            )
            self.transport.write(head.encode() + body)
        if self.cycle:
            self.cycle.disconnected = True
        self.transport.close()

    def _should_upgrade(self) -> bool:
        return True  # Makes uvicorn leave such a request to `_decline_upgrade`.

    def _decline_upgrade(self, rest: bytes) -> None:
        """Reads the request again without `Upgrade`: Java's client sends it, and the parser then drops the body."""
        method = self.parser.get_method()
        if method == b"CONNECT":
            self._close_with(InvalidRequestError("This server is not a proxy. Check the client's proxy settings."))
            return
        head = [b"%b %b HTTP/1.1" % (method, self.url)]
        head += [b"%b: %b" % (name, value) for name, value in self.headers if name != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([*head, b"", rest]))
