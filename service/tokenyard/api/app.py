"""The ASGI application: Litestar, behind a front door that every request passes."""

import logging
from collections.abc import Callable
from time import perf_counter
from typing import Any

from litestar import Litestar, Request, Response, asgi
from litestar.exceptions import HTTPException, MethodNotAllowedException, NotFoundException
from litestar.handlers import ASGIRouteHandler
from litestar.types import Receive, Scope, Send
from prometheus_client import Metric

from tokenyard.api.endpoint import Endpoint, encode_json
from tokenyard.api.exchange import Exchange
from tokenyard.api.monitoring import monitoring_handlers
from tokenyard.api.openapi import openapi_handler
from tokenyard.api.problems import PROBLEM_JSON, MethodError, headers_for, internal_error, problem_for
from tokenyard.api.routes import ROUTES
from tokenyard.api.service import Service
from tokenyard.errors import InvalidRequestError, NotFoundError, TokenyardError
from tokenyard.store import not_found

access_logger = logging.getLogger("tokenyard.access")


class App:
    """Gives each request its id, CORS headers, metrics and log line.

    Litestar knows every route, but its dispatch takes longer than counting a short text. So a request whose path
    is exactly an operation's goes straight to the endpoint that Litestar would have reached.
    """

    def __init__(self, service: Service, gather_metrics: Callable[[], list[Metric]]) -> None:
        self._service = service
        endpoints = {route.path: Endpoint(route, service) for route in ROUTES}
        self._shortcuts = {path: endpoint for path, endpoint in endpoints.items() if "{" not in path}
        self._litestar = Litestar(
            [
                *(_handler(path, endpoint) for path, endpoint in endpoints.items()),
                *monitoring_handlers(service, gather_metrics),
                openapi_handler(ROUTES, service.settings),
            ],
            exception_handlers={Exception: _answer_error},
            openapi_config=None,
            logging_config=None,
        )

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        started = perf_counter()
        service = self._service
        exchange = Exchange(scope, receive, send)
        if service.cors and service.cors.allow(exchange):
            exchange.route = "preflight"
            await exchange.respond(200, b"", b"text/plain")
        elif endpoint := self._shortcuts.get(scope["path"]):
            await endpoint.serve(exchange, {})
        else:
            scope["state"]["exchange"] = exchange
            await self._litestar(scope, receive, exchange.send)

        route = exchange.route or scope.get("path_template", "unmatched")
        seconds = perf_counter() - started
        service.traffic.record(route, exchange.status, seconds)
        if service.settings.access_log:
            _log_access(exchange, route, seconds)


def _handler(path: str, endpoint: Endpoint) -> ASGIRouteHandler:
    @asgi(path.replace("}", ":str}"), copy_scope=False)
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        await endpoint.serve(scope["state"]["exchange"], dict(scope["path_params"]))

    return serve


def _answer_error(request: Request[Any, Any, Any], raised: Exception) -> Response[bytes]:
    headers = {}
    match raised:
        case TokenyardError():
            error = raised
        case NotFoundException():
            paths = [route.path_format for route in request.app.routes]
            unknown = not_found("route", request.scope["path"], paths)
            error = NotFoundError(f"{unknown} /schema/openapi.json describes every route.")
        case MethodNotAllowedException():
            error = MethodError(f"This route takes GET, not {request.method}.")
            headers["allow"] = "GET, HEAD"
        case HTTPException() if raised.status_code < 500:
            error = InvalidRequestError(f"{raised.detail}.")
        case _:
            error = internal_error(raised, request.state.exchange.request_id)
    problem = problem_for(error)
    return Response(
        encode_json(problem),
        status_code=problem.status,
        media_type=PROBLEM_JSON,
        headers=headers | headers_for(problem),
    )


def _log_access(exchange: Exchange, route: str, seconds: float) -> None:
    # The route's template and not its URL, which can hold a user's text.
    fields = {
        "request_id": exchange.request_id.decode(),
        "method": exchange.scope["method"],
        "route": route,
        "status": exchange.status,
        "duration_ms": round(seconds * 1000, 3),
    }
    access_logger.info("Request", extra={"fields": fields})
