"""Serves one operation: checks the key, reads the request, runs it, and sends the answer. Errors are raised."""

import asyncio
import re
from functools import partial
from typing import Any

import litestar
import msgspec
from litestar.exceptions import MethodNotAllowedException, NotFoundException
from litestar.types import ASGIApp, ExceptionHandlersMap

from tokenyard.api.parsing import RequestParser
from tokenyard.api.problems import NotReadyError, StalledError
from tokenyard.api.request_state import DISCONNECTED, REQUEST_STATE, STALLED, RequestState
from tokenyard.api.route import Route
from tokenyard.api.scheduler import SMALL, size_class
from tokenyard.api.service import Service
from tokenyard.operations.context import over_limit
from tokenyard.operations.requests import Request

_encode_json = msgspec.json.Encoder().encode

_PARAMETER = re.compile(r"{(\w+)}([^/]*)")  # Its name, and the suffix that follows it in the same segment.
_BASE_BYTES = 100  # Gives weight to the effort of a request that has no body.


def operation_handler(route: Route, service: Service) -> litestar.asgi | litestar.route:
    """Takes every method, so that a wrong one is refused only after the key has been checked."""
    serve = _Endpoint(route, service).serve
    path = _PARAMETER.sub(r"{\1:str}", route.path)
    if path == route.path:
        # An ordinary handler's dispatch takes longer than counting a short text.
        return _AsgiHandler(path, opt={"route": route}, copy_scope=False)(serve)

    # Litestar 2 fails to route to an `asgi` handler whose path has parameters.
    @litestar.route(path, http_method=list(litestar.HttpMethod), opt={"route": route})
    async def dispatch() -> ASGIApp:
        return serve

    return dispatch


class _AsgiHandler(litestar.asgi):
    """Remembers its exception handlers, which Litestar would collect again for every request."""

    _exception_handlers: "ExceptionHandlersMap | None" = None

    def resolve_exception_handlers(self) -> ExceptionHandlersMap:
        if self._exception_handlers is None:
            self._exception_handlers = super().resolve_exception_handlers()
        return self._exception_handlers


class _ClientDisconnected(Exception):
    pass


class _Endpoint:
    def __init__(self, route: Route, service: Service) -> None:
        self._route = route
        self._service = service
        self._parser = RequestParser(route.request_type)
        self._methods = route.methods
        self._suffixes: dict[str, str] = dict(_PARAMETER.findall(route.path))

    async def serve(self, scope: Any, receive: Any, send: Any) -> None:
        service, route = self._service, self._route
        state: RequestState = scope[REQUEST_STATE]
        state.route_label = route.path
        parameters = self._path_parameters(scope["path_params"]) if self._suffixes else {}
        service.api_keys.check(state.headers, route.dialect.key_headers)
        if scope["method"] not in self._methods:
            raise MethodNotAllowedException
        try:
            pieces, size = ([], 0) if route.method == "GET" else await self._read_body(state, receive)
            answer = await self._run(state, pieces, size, parameters)
            del pieces  # A slow reader must not keep the body in memory too.
            headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(answer))]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            await send({"type": "http.response.body", "body": answer})
        except _ClientDisconnected:
            pass
        except asyncio.CancelledError:  # The server is stopping, and its shutdown_timeout has passed.
            if state.status != 200:
                state.abandon_body()
                raise NotReadyError("The server stopped before it could answer. Try again.") from None
        finally:
            if state.held_bytes:
                service.admission.release(state)

    def _path_parameters(self, segments: dict[str, str]) -> dict[str, str]:
        """Litestar matches whole segments, so a suffix such as `:countTokens` is matched here."""
        parameters = {}
        for name, suffix in self._suffixes.items():
            if not segments[name].endswith(suffix) or segments[name] == suffix:
                raise NotFoundException
            parameters[name] = segments[name].removesuffix(suffix)
        return parameters

    async def _run(self, state: RequestState, pieces: list[bytes], size: int, parameters: dict[str, str]) -> bytes:
        context = self._service.context

        def attempt(expected_work: int) -> bytes | int:
            """The answer; or, if the request proves too heavy for where it is running, its work."""
            if DISCONNECTED in state.scope:  # The client left while its request was queued.
                raise _ClientDisconnected
            request = self._parse(state, pieces)
            work = (_BASE_BYTES + size) * request.effort(context)
            if size_class(work) > size_class(expected_work):
                return work
            answer = self._route.operation(request, context, **parameters)
            if self._route.answer_headers:
                added = self._route.answer_headers(answer)
                state.response_headers += [(name.encode(), value.encode()) for name, value in added.items()]
            return _encode_json(answer)

        # A request waits as bytes, even if it must then be parsed twice: parsed, it can be 25 times the size.
        outcome = attempt(size) if size <= SMALL else size
        while isinstance(outcome, int):
            outcome = await self._service.scheduler.run(state, outcome, partial(attempt, outcome))
        return outcome

    async def _read_body(self, state: RequestState, receive: Any) -> tuple[list[bytes], int]:
        declared = state.headers.get(b"content-length")
        expected = int(declared.lstrip(b"0") or b"0") if declared else 0
        self._admit_body(state, expected)
        pieces = []
        size = 0
        while True:
            message = await receive()
            if message["type"] != "http.request":
                raise _ClientDisconnected
            pieces.append(message["body"])
            size += len(message["body"])
            if size > expected:
                self._admit_body(state, size)
            if not message["more_body"]:
                state.body_pending = False
                return pieces, size
            if STALLED in state.scope:
                state.abandon_body()
                raise StalledError(
                    f"The body stalled after {size} bytes for {self._service.settings.read_timeout:g} s "
                    "(read_timeout). Check that Content-Length is its size in bytes."
                )

    def _parse(self, state: RequestState, pieces: list[bytes]) -> Request:
        query = state.scope["query_string"]
        if self._route.method == "GET":
            return self._parser.from_query(query)
        return self._parser.from_body(b"".join(pieces), state.headers.get(b"content-type", b""), query)

    def _admit_body(self, state: RequestState, size: int) -> None:
        limit = self._service.settings.max_body_bytes
        if size > limit:
            raise over_limit("The body's size in bytes", size, "max_body_bytes", limit)
        if size > SMALL:
            self._service.admission.admit(state, size)
