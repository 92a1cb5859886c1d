"""Serves one operation: checks the key, reads the request, runs it here or in a helper, and sends the answer."""

import asyncio
import re
from time import thread_time
from typing import Any

import litestar
from litestar.exceptions import MethodNotAllowedException, NotFoundException
from litestar.types import ASGIApp, ExceptionHandlersMap

from tokenyard.api.calls import Answer, Call, Operation
from tokenyard.api.content_coding import is_gzip
from tokenyard.api.error_handler import send_problem
from tokenyard.api.light import LIGHT_TYPES, SMALL_BYTES
from tokenyard.api.problems import NotReadyError, OverloadedError, Problem, StalledError, problem_for
from tokenyard.api.request_state import PIECE_BYTES, REQUEST_STATE, STALLED, ClientLeft, RequestState, declared_size
from tokenyard.api.route import Route
from tokenyard.api.service import Service
from tokenyard.api.turns import SHED
from tokenyard.errors import TokenyardError
from tokenyard.operations.context import over_limit

_PARAMETER = re.compile(r"{(\w+)}([^/]*)")  # Its name, and the suffix that follows it in the same segment.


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


class _Endpoint:
    def __init__(self, route: Route, service: Service) -> None:
        self._route = route
        self._service = service
        self._operation = Operation(route, service.context)
        self._may_be_light = route.method == "POST" and route.request_type in LIGHT_TYPES
        self._methods = route.methods
        self._suffixes: dict[str, str] = dict(_PARAMETER.findall(route.path))

    async def serve(self, scope: Any, receive: Any, send: Any) -> None:
        service, route = self._service, self._route
        state: RequestState = scope[REQUEST_STATE]
        state.route_label = route.path
        parameters = self._path_parameters(scope["path_params"]) if self._suffixes else {}
        try:
            try:
                service.api_keys.check(state.headers, route.dialect.key_headers)
                if scope["method"] not in self._methods:
                    raise MethodNotAllowedException
                outcome = await self._answer(state, receive, parameters)
            except TokenyardError as error:  # Litestar takes longer to refuse a request than we take to answer it.
                outcome = problem_for(error)
            except asyncio.CancelledError:
                outcome = problem_for(_why_cancelled(state))
            if isinstance(outcome, Problem):
                service.admission.release(state)
                await send_problem(outcome, route, state)
            else:
                await self._send(outcome, state)
        except (ClientLeft, asyncio.CancelledError):
            pass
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

    async def _answer(self, state: RequestState, receive: Any, parameters: dict[str, str]) -> Answer | Problem:
        service, headers = self._service, state.headers
        if state.is_shed:
            raise OverloadedError(SHED)
        body: bytes | bytearray = b""
        compressed = False
        if self._route.method == "POST":
            compressed = b"content-encoding" in headers and is_gzip(state.scope["headers"])
            body = await self._read_body(state, receive)
        content_type, query = headers.get(b"content-type", b""), state.scope["query_string"]

        model = None
        size = len(body) + len(query)
        if self._may_be_light and not compressed and service.light_work.takes_size(size):
            started, is_light = thread_time() if size > SMALL_BYTES else 0, False
            try:
                request = self._operation.parser.from_body(bytes(body), content_type, query)
                if is_light := service.light_work.includes(request):
                    added, answer = self._operation.answer(request, parameters)
                    if len(answer) > PIECE_BYTES:
                        service.admission.admit_answer(state, len(answer))
                    return added, [answer]
            finally:
                if started:
                    service.light_work.note_medium(thread_time() - started, was_light=is_light)
            model = getattr(request, "model", None)
            del request  # It waits as bytes. Parsed, it can be 25 times the size.

        call = Call(self._route.path, parameters, query, content_type, compressed, state.request_id)
        with state.interruptible():
            outcome = await service.helpers.run(call, body, state)
        # A tokenizer in the path answers whatever the model is, and so proves nothing about it.
        if model and not parameters and not isinstance(outcome, Problem):
            service.light_work.learn(model)
        return outcome

    async def _read_body(self, state: RequestState, receive: Any) -> bytes | bytearray:
        service = self._service
        self._check_size(declared_size(state.scope["headers"]))
        turn = service.turns.number
        message = await receive()
        if message["type"] != "http.request":
            raise ClientLeft
        body: bytes | bytearray = message["body"]
        self._check_size(len(body))
        if message["more_body"]:
            body = await self._read_rest(bytearray(body), state, receive)
        state.body_pending = False
        # Bodies that come after their heads can all come in one turn.
        is_late = service.turns.number != turn and service.light_work.takes_size(len(body))
        if is_late and not service.turns.is_free() and not await service.turns.wait():
            raise OverloadedError(SHED)
        return body

    async def _read_rest(self, body: bytearray, state: RequestState, receive: Any) -> bytearray:
        admission = self._service.admission
        with state.interruptible():
            while STALLED not in state.scope:
                if len(body) > SMALL_BYTES:
                    admission.admit(state, len(body))
                    admission.note_progress(state, len(body))
                message = await receive()
                if message["type"] != "http.request":
                    raise ClientLeft
                body += message["body"]
                self._check_size(len(body))
                if not message["more_body"]:
                    admission.end_transfer(state)
                    return body
        state.abandon_body()
        raise StalledError(
            f"The body stalled after {len(body)} bytes for {self._service.settings.read_timeout:g} s "
            "(read_timeout). Check that Content-Length is its size in bytes."
        )

    def _check_size(self, size: int) -> None:
        if size > (limit := self._service.settings.max_body_bytes):
            raise over_limit("The body's size in bytes", size, "max_body_bytes", limit)

    async def _send(self, answer: Answer, state: RequestState) -> None:
        headers, pieces = answer
        size = sum(map(len, pieces))
        headers += [(b"content-type", b"application/json"), (b"content-length", b"%d" % size)]
        await state.send({"type": "http.response.start", "status": 200, "headers": headers})
        if size <= PIECE_BYTES:
            await state.send({"type": "http.response.body", "body": b"".join(pieces)})
            return
        sent = 0
        for piece in pieces:
            self._service.admission.note_progress(state, sent)
            sent += len(piece)
            await state.send({"type": "http.response.body", "body": piece, "more_body": sent < size})
            await asyncio.sleep(0)  # A quick reader would otherwise keep the loop until the end.


def _why_cancelled(state: RequestState) -> TokenyardError:
    if interruption := state.take_interruption():
        if isinstance(interruption, TokenyardError):
            return interruption
        raise interruption
    state.abandon_body()  # The server is stopping, and its shutdown_timeout has passed.
    return NotReadyError("The server stopped before it could answer. Try again.")
