"""What we track about one request, and the `send` that every response passes through."""

import asyncio
import itertools
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Keys of the ASGI scope. The server's protocol sets the last three.
REQUEST_STATE = "tokenyard.request"
STALLED = "tokenyard.stalled"
DISCONNECTED = "tokenyard.disconnected"
ABORT = "tokenyard.abort"

PIECE_BYTES = 1 << 18

_SAFE_REQUEST_ID = re.compile(rb"[A-Za-z0-9._:=+/-]{1,128}")


class ClientLeft(Exception):
    """There is nobody to answer."""


def declared_size(headers: list[tuple[bytes, bytes]]) -> int:
    """The Content-Length, which the parser has checked, or 0."""
    for name, value in headers:
        if name == b"content-length":
            return int(value.lstrip(b"0") or b"0")
    return 0


class _RequestIds:
    def __init__(self) -> None:
        self.restart()
        os.register_at_fork(after_in_child=self.restart)

    def restart(self) -> None:
        self._format = secrets.token_hex(8).encode() + b"-%x"
        self._numbers = itertools.count(1)

    def next(self) -> bytes:
        return self._format % next(self._numbers)


_ids = _RequestIds()


class RequestState:
    __slots__ = (
        "_interruption",
        "_send",
        "_task",
        "body_pending",
        "headers",
        "held_bytes",
        "is_shed",
        "request_id",
        "response_headers",
        "route_label",
        "scope",
        "status",
    )

    def __init__(self, scope: Any, send: Any) -> None:
        self.scope = scope
        self._send = send
        headers: dict[bytes, bytes] = dict(scope["headers"])
        self.headers = headers
        given = headers.get(b"x-request-id")
        self.request_id = given if given and _SAFE_REQUEST_ID.fullmatch(given) else _ids.next()
        self.response_headers = [(b"x-request-id", self.request_id)]
        self.body_pending = b"content-length" in headers or b"transfer-encoding" in headers
        self.held_bytes = 0  # Its share of the admission budget.
        self.route_label: str | None = None  # For metrics and logs, in place of Litestar's template of the path.
        self.status = 499  # nginx's status for a client that left before its answer.
        self.is_shed = False
        self._task: asyncio.Task[Any] | None = None
        self._interruption: Exception | None = None

    @staticmethod
    def of(scope: Any) -> "RequestState":
        state: RequestState = scope[REQUEST_STATE]
        return state

    def send(self, message: Any) -> Any:
        """ASGI's `send`. It returns the server's awaitable where it can, which saves a coroutine for each message."""
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], *self.response_headers]
        elif len(message["body"]) > PIECE_BYTES:
            return self._send_in_pieces(message["body"], is_last=not message.get("more_body"))
        return self._send(message)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Inside, `interrupt` cancels the request's task."""
        if DISCONNECTED in self.scope:
            raise ClientLeft
        self._task = asyncio.current_task()
        try:
            yield
        finally:
            self._task = None

    def interrupt(self, reason: Exception) -> None:
        """Ends the wait for a body or a helper, or cuts off an answer that has begun."""
        if self._task is not None and self._interruption is None:
            self._interruption = reason
            self._task.cancel()
        elif self.status == 200 and DISCONNECTED not in self.scope:
            self.scope[ABORT]()

    def take_interruption(self) -> Exception | None:
        """Why the task was cancelled, if `interrupt` did it. The task can then go on."""
        reason, self._interruption = self._interruption, None
        if reason is not None and (task := asyncio.current_task()):
            task.uncancel()
        return reason

    def abandon_body(self) -> None:
        """Gives up on a body that is not coming, and so on the connection."""
        self.body_pending = False
        self.response_headers.append((b"connection", b"close"))

    async def _send_in_pieces(self, body: bytes, *, is_last: bool) -> None:
        # A slow reader then holds up this request, whose bytes admission counts, and fills no buffer of the server's.
        for start in range(0, len(body), PIECE_BYTES):
            end = start + PIECE_BYTES
            has_more = end < len(body) or not is_last
            await self._send({"type": "http.response.body", "body": body[start:end], "more_body": has_more})
