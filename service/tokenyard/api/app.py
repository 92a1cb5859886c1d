"""The ASGI application: Litestar, behind a front door that every request passes."""

import logging
from collections.abc import Callable
from time import perf_counter
from typing import Any

from litestar import HttpMethod, Litestar, Request, Response, route
from litestar.exceptions import HTTPException, MethodNotAllowedException, NotFoundException
from litestar.handlers import HTTPRouteHandler
from litestar.types import ASGIApp, Scope
from prometheus_client import Metric

from tokenyard.api.endpoint import Endpoint, encode_json
from tokenyard.api.exchange import Exchange
from tokenyard.api.monitoring import monitoring_handlers
from tokenyard.api.openapi import openapi_handler
from tokenyard.api.pages import page_handlers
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
        endpoints = {each.path: Endpoint(each, service) for each in ROUTES}
        self._shortcuts = {path: endpoint for path, endpoint in endpoints.items() if "{" not in path}
        self._litestar = Litestar(
            [
                _operations_handler(endpoints),
                *monitoring_handlers(service, gather_metrics),
                openapi_handler(ROUTES, service.settings),
                *(page_handlers() if service.settings.playground else ()),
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

        template = exchange.route or scope.get("path_template", "unmatched")
        seconds = perf_counter() - started
        service.traffic.record(template, exchange.status, seconds)
        if service.settings.access_log:
            _log_access(exchange, template, seconds)


def _operations_handler(endpoints: dict[str, Endpoint]) -> HTTPRouteHandler:
    # Every method, since an endpoint refuses the wrong ones itself, in its route's shape of error.
    @route([path.replace("}", ":str}") for path in endpoints], http_method=list(HttpMethod))
    async def dispatch(scope: Scope) -> ASGIApp:
        endpoint = endpoints[scope["path_template"]]
        return lambda *_: endpoint.serve(scope["state"]["exchange"], dict(scope["path_params"]))

    return dispatch


def _answer_error(request: Request[Any, Any, Any], raised: Exception) -> Response[bytes]:
    headers = {}
    match raised:
        case TokenyardError():
            error = raised
        case NotFoundException():
            paths = [each.path_format for each in request.app.routes if "{" not in each.path]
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


def _log_access(exchange: Exchange, template: str, seconds: float) -> None:
    # The route's template and not its URL, which can hold a user's text.
    fields = {
        "request_id": exchange.request_id.decode(),
        "method": exchange.scope["method"],
        "route": template,
        "status": exchange.status,
        "duration_ms": round(seconds * 1000, 3),
    }
    access_logger.info("Request", extra={"fields": fields})
