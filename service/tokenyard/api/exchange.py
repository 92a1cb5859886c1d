"""One request and its answer, in plain ASGI: this runs for every request, so it does as little as it can."""

import asyncio
import itertools
import re
import secrets
from contextlib import suppress
from typing import Any

Headers = list[tuple[bytes, bytes]]

JSON = b"application/json"
# Keys that a connection sets in its request's scope, when the client has stopped sending or has left.
STALLED = "tokenyard.stalled"
GONE = "tokenyard.gone"

_SAFE_REQUEST_ID = re.compile(rb"[A-Za-z0-9._:=+/-]{1,128}")
_ID_FORMAT = secrets.token_hex(8).encode() + b"-%x"
_ids = itertools.count(1)
_PIECE_BYTES = 1 << 18
_DISCARD_SECONDS = 10


class ClientGone(Exception):
    pass


class Exchange:
    __slots__ = (
        "_send",
        "added_headers",
        "headers",
        "held_bytes",
        "receive",
        "request_id",
        "route",
        "scope",
        "status",
        "unread",
    )

    def __init__(self, scope: Any, receive: Any, send: Any) -> None:
        self.scope = scope
        self.receive = receive
        self._send = send
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        headers = self.headers
        given = headers.get(b"x-request-id")
        self.request_id = given if given and _SAFE_REQUEST_ID.fullmatch(given) else _ID_FORMAT % next(_ids)
        self.added_headers: Headers = [(b"x-request-id", self.request_id)]
        self.unread = b"content-length" in headers or b"transfer-encoding" in headers
        self.held_bytes = 0
        self.route: str | None = None
        self.status = 499  # nginx's mark for a client that left before its answer.

    async def respond(self, status: int, body: bytes, content_type: bytes = JSON) -> None:
        self.status = status
        size = len(body)
        headers = [(b"content-type", content_type), (b"content-length", b"%d" % size), *self.added_headers]
        await self._send({"type": "http.response.start", "status": status, "headers": headers})
        if size <= _PIECE_BYTES and not self.unread:
            await self._send({"type": "http.response.body", "body": body})
            return
        # In pieces, so that a slow reader holds up this request, whose bytes are counted, and fills no buffer.
        for start in range(0, size, _PIECE_BYTES):
            piece = body[start : start + _PIECE_BYTES]
            await self._send({"type": "http.response.body", "body": piece, "more_body": True})
        await self._finish()

    async def send(self, message: Any) -> None:
        """ASGI's `send`, for the answers that Litestar writes."""
        if message["type"] == "http.response.start":
            self.status = message["status"]
            await self._send({**message, "headers": [*message["headers"], *self.added_headers]})
        else:
            await self._send({**message, "more_body": True})
            if not message.get("more_body"):
                await self._finish()

    def abandon_body(self) -> None:
        """Gives up on a body that is not coming, and so on the connection."""
        self.unread = False
        self.added_headers.append((b"connection", b"close"))

    async def _finish(self) -> None:
        # Most clients read nothing until they have sent everything. Closing on them would lose the answer.
        if self.unread:
            with suppress(TimeoutError):
                async with asyncio.timeout(_DISCARD_SECONDS):
                    while (await self.receive()).get("more_body") and STALLED not in self.scope:
                        pass
        await self._send({"type": "http.response.body"})
