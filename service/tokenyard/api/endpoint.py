"""Serves one route: reads the request, runs its operation, and answers."""

import asyncio
from functools import partial

import msgspec

from tokenyard.api.capacity import SMALL, lane_for
from tokenyard.api.exchange import GONE, JSON, STALLED, ClientGone, Exchange
from tokenyard.api.parsing import RequestParser
from tokenyard.api.problems import (
    PROBLEM_JSON,
    MethodError,
    NotReadyError,
    StalledError,
    headers_for,
    internal_error,
    problem_for,
)
from tokenyard.api.route import Route
from tokenyard.api.service import Service
from tokenyard.errors import TokenyardError
from tokenyard.operations.context import over_limit
from tokenyard.operations.requests import Request

encode_json = msgspec.json.Encoder().encode

_BASE_BYTES = 100  # Gives weight to the effort of a request that has no body.


class Endpoint:
    def __init__(self, route: Route, service: Service) -> None:
        self._route = route
        self._service = service
        self._parser = RequestParser(route.request_type)
        self._methods = ("GET", "HEAD") if route.method == "GET" else (route.method,)

    async def serve(self, exchange: Exchange, path_parameters: dict[str, str]) -> None:
        exchange.route = self._route.path
        try:
            await exchange.respond(200, await self._answer(exchange, path_parameters))
        except TokenyardError as error:
            await self._refuse(exchange, error)
        except ClientGone:
            pass
        except asyncio.CancelledError:
            if exchange.status != 200:
                exchange.abandon_body()
                await self._refuse(exchange, NotReadyError("The server stopped before it could answer. Try again."))
        except Exception as fault:
            await self._refuse(exchange, internal_error(fault, exchange.request_id))
        finally:
            if exchange.held_bytes:
                self._service.capacity.release(exchange)

    async def _answer(self, exchange: Exchange, path_parameters: dict[str, str]) -> bytes:
        service, route, scope = self._service, self._route, exchange.scope
        service.keys.check(exchange)
        if scope["method"] not in self._methods:
            exchange.added_headers.append((b"allow", ", ".join(self._methods).encode()))
            raise MethodError(f"{route.path} takes {route.method}, not {scope['method']}.")

        pieces, size = ([], 0) if route.method == "GET" else await self._read_body(exchange)
        context = service.context

        def attempt(expected_work: int) -> bytes | int:
            """The answer; or, if the request proves too heavy for where it is running, its work."""
            if GONE in scope:  # It gave up while its request was queued.
                raise ClientGone
            request = self._parse(exchange, pieces)
            work = (_BASE_BYTES + size) * request.effort(context)
            if lane_for(work) > lane_for(expected_work):
                return work
            return encode_json(route.operation(request, context, **path_parameters))

        # A request waits as bytes, even if it must then be parsed twice: parsed, it can be 25 times the size.
        outcome = attempt(size) if size <= SMALL else size
        while isinstance(outcome, int):
            outcome = await service.capacity.run(exchange, outcome, partial(attempt, outcome))
        return outcome

    async def _read_body(self, exchange: Exchange) -> tuple[list[bytes], int]:
        declared = exchange.headers.get(b"content-length")
        expected = int(declared.lstrip(b"0") or b"0") if declared else 0
        self._make_room(exchange, expected)
        pieces = []
        size = 0
        while True:
            message = await exchange.receive()
            if message["type"] != "http.request":
                raise ClientGone
            pieces.append(message["body"])
            size += len(message["body"])
            if size > expected:
                self._make_room(exchange, size)
            if not message["more_body"]:
                exchange.unread = False
                return pieces, size
            if STALLED in exchange.scope:
                exchange.abandon_body()
                raise StalledError(
                    f"The body stalled after {size} bytes for {self._service.settings.read_timeout:g} s "
                    "(read_timeout). Check that Content-Length is its size in bytes."
                )

    def _parse(self, exchange: Exchange, pieces: list[bytes]) -> Request:
        query = exchange.scope["query_string"]
        if self._route.method == "GET":
            return self._parser.from_query(query)
        return self._parser.from_body(b"".join(pieces), exchange.headers.get(b"content-type", b""), query)

    def _make_room(self, exchange: Exchange, size: int) -> None:
        limit = self._service.settings.max_body_bytes
        if size > limit:
            raise over_limit("The body's size in bytes", size, "max_body_bytes", limit)
        if size > SMALL:
            self._service.capacity.admit(exchange, size)

    async def _refuse(self, exchange: Exchange, error: TokenyardError) -> None:
        self._service.capacity.release(exchange)
        if exchange.unread and b"expect" in exchange.headers and exchange.headers.get(b"content-length"):
            exchange.abandon_body()  # The client is waiting for leave to send it.
        problem = problem_for(error)
        exchange.added_headers += [(name.encode(), value.encode()) for name, value in headers_for(problem).items()]
        if shape := self._route.error_shape:
            await exchange.respond(problem.status, encode_json(shape(problem)), JSON)
        else:
            await exchange.respond(problem.status, encode_json(problem), PROBLEM_JSON.encode())
