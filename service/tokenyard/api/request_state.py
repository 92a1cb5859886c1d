"""What we track about one request, and the `send` that every response passes through."""

import asyncio
import itertools
import re
import secrets
from contextlib import suppress
from typing import Any

# Keys of the ASGI scope. The server's protocol sets the last two.
REQUEST_STATE = "tokenyard.request"
STALLED = "tokenyard.stalled"
DISCONNECTED = "tokenyard.disconnected"

_SAFE_REQUEST_ID = re.compile(rb"[A-Za-z0-9._:=+/-]{1,128}")
_ID_FORMAT = secrets.token_hex(8).encode() + b"-%x"
_ids = itertools.count(1)
_PIECE_BYTES = 1 << 18
_DISCARD_SECONDS = 10


class RequestState:
    __slots__ = (
        "_receive",
        "_send",
        "body_pending",
        "headers",
        "held_bytes",
        "request_id",
        "response_headers",
        "route_label",
        "scope",
        "status",
    )

    def __init__(self, scope: Any, receive: Any, send: Any) -> None:
        self.scope = scope
        self._receive = receive
        self._send = send
        headers: dict[bytes, bytes] = dict(scope["headers"])
        self.headers = headers
        given = headers.get(b"x-request-id")
        self.request_id = given if given and _SAFE_REQUEST_ID.fullmatch(given) else _ID_FORMAT % next(_ids)
        self.response_headers = [(b"x-request-id", self.request_id)]
        self.body_pending = b"content-length" in headers or b"transfer-encoding" in headers
        self.held_bytes = 0  # Its share of the admission budget.
        self.route_label: str | None = None  # For metrics and logs, in place of Litestar's template of the path.
        self.status = 499  # nginx's status for a client that left before its answer.

    @staticmethod
    def of(scope: Any) -> "RequestState":
        state: RequestState = scope[REQUEST_STATE]
        return state

    def send(self, message: Any) -> Any:
        """ASGI's `send`. It returns the server's awaitable where it can, which saves a coroutine for each message."""
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], *self.response_headers]
        elif self.body_pending or len(message["body"]) > _PIECE_BYTES:
            return self._send_in_pieces(message["body"], is_last=not message.get("more_body"))
        return self._send(message)

    def abandon_body(self) -> None:
        """Gives up on a body that is not coming, and so on the connection."""
        self.body_pending = False
        self.response_headers.append((b"connection", b"close"))

    async def _send_in_pieces(self, body: bytes, *, is_last: bool) -> None:
        # A slow reader then holds up this request, whose bytes admission counts, and fills no buffer of the server's.
        for start in range(0, len(body) or 1, _PIECE_BYTES):  # The head goes out with the first, even if it is empty.
            piece = body[start : start + _PIECE_BYTES]
            await self._send({"type": "http.response.body", "body": piece, "more_body": True})
        if is_last:
            if self.body_pending:
                await self._discard_body()
            await self._send({"type": "http.response.body"})

    async def _discard_body(self) -> None:
        """Most clients read nothing until they have sent everything, so closing on them would lose the response."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_DISCARD_SECONDS):
                while (await self._receive()).get("more_body") and STALLED not in self.scope:
                    pass
