"""The worker's end of the socket to one helper."""

import asyncio
from typing import Any, Protocol

import msgspec

from tokenyard.api.metrics import Figures
from tokenyard.server.helper import FRAME, Order, Report

_decode_report = msgspec.msgpack.Decoder(Report).decode
_JOINED_BYTES = 256 << 10


class LinkListener(Protocol):
    def on_connected(self, link: "HelperLink") -> None: ...
    def on_overrun(self, link: "HelperLink") -> None: ...
    def wants_answer(self, link: "HelperLink", size: int) -> bool: ...
    def on_report(self, link: "HelperLink", report: Report, pieces: list[bytes]) -> None: ...
    def on_lost(self, link: "HelperLink") -> None: ...


class HelperLink(asyncio.Protocol):
    def __init__(self, number: int, listener: LinkListener) -> None:
        self.number = number
        self.figures: Figures = {}
        self._listener = listener
        self._transport: Any = None
        self._head = b""
        self._report: Report | None = None
        self._pieces: list[bytes] | None = None  # None while an answer that nobody wants is passed over.
        self._missing_bytes = 0

    def send(self, order: Order, body: bytes | bytearray) -> None:
        encoded = msgspec.msgpack.encode(order)
        head = FRAME.pack(len(encoded), len(body)) + encoded
        for part in (head + body,) if len(body) < _JOINED_BYTES else (head, memoryview(body)):
            self._transport.write(part)

    def close(self) -> None:
        if self._transport:
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport
        self._listener.on_connected(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._listener.on_lost(self)

    def data_received(self, data: bytes) -> None:
        if self._report is None:
            data = self._read_report(self._head + data)
        if self._report is None:
            return
        self._missing_bytes -= len(data)
        if data and self._pieces is not None:
            self._pieces.append(data)
        if not self._missing_bytes:
            report, pieces = self._report, self._pieces or []
            self._report = self._pieces = None
            self._listener.on_report(self, report, pieces)

    def _read_report(self, data: bytes) -> bytes:
        """Returns what follows the report, once that is whole."""
        if data[0]:
            data = data[1:]
            if not data:  # Otherwise the work has ended since.
                self._listener.on_overrun(self)
        self._head = data
        if len(data) < FRAME.size:
            return b""
        report_size, self._missing_bytes = FRAME.unpack_from(data)
        end = FRAME.size + report_size
        if len(data) >= end:
            self._head = b""
            self._report = _decode_report(data[FRAME.size : end])
            self.figures = self.figures | self._report.figures  # A new one, since another thread reads it.
            self._pieces = [] if self._listener.wants_answer(self, self._missing_bytes) else None
        return data[end:]
