"""A request as plain bytes, which can be sent to another process, and how it becomes an answer there."""

from typing import Protocol

import msgspec

from tokenyard.api.content_coding import expand
from tokenyard.api.parsing import RequestParser
from tokenyard.api.problems import Problem
from tokenyard.api.request_state import RequestState
from tokenyard.api.route import Route
from tokenyard.operations.context import Context
from tokenyard.operations.requests import Request

Headers = list[tuple[bytes, bytes]]
Answer = tuple[Headers, list[bytes]]
"""The JSON is in pieces, since joining a large one would hold up the event loop."""

_encoder = msgspec.json.Encoder()


class Call(msgspec.Struct, array_like=True, gc=False):
    """All of a request but its body."""

    path: str
    """As its route spells it."""
    parameters: dict[str, str]
    query: bytes
    content_type: bytes
    is_gzip: bool
    request_id: bytes


class Helpers(Protocol):
    async def run(self, call: Call, body: bytes | bytearray, state: RequestState) -> Answer | Problem:
        """Has another process answer. Cancelling this ends the work."""


class Operation:
    """A route's work, with nothing of HTTP."""

    def __init__(self, route: Route, context: Context) -> None:
        self.parser = RequestParser(route.request_type)
        self._route = route
        self._context = context

    def perform(self, call: Call, body: bytes) -> tuple[Headers, bytearray]:
        if self._route.method == "GET":
            request = self.parser.from_query(call.query)
        else:
            if call.is_gzip:
                body = expand(body, self._context.settings.max_body_bytes)
            request = self.parser.from_body(body, call.content_type, call.query)
        headers, response = self._respond(request, call.parameters)
        answer = bytearray()
        _encoder.encode_into(response, answer)  # `encode` crashes when it runs out of memory, and this does not.
        return headers, answer

    def answer(self, request: Request, parameters: dict[str, str]) -> tuple[Headers, bytes]:
        headers, response = self._respond(request, parameters)
        return headers, _encoder.encode(response)

    def _respond(self, request: Request, parameters: dict[str, str]) -> tuple[Headers, object]:
        response = self._route.operation(request, self._context, **parameters)
        if self._route.answer_headers is None:
            return [], response
        added = self._route.answer_headers(response)
        return [(name.encode(), value.encode()) for name, value in added.items()], response
