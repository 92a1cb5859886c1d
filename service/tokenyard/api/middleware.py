"""What every request gets, whether or not it matches a route: an id, its turn, CORS headers, metrics and a log line."""

import logging
from time import perf_counter
from typing import Any

from litestar.types import ASGIApp

from tokenyard.api.request_state import REQUEST_STATE, RequestState
from tokenyard.api.service import Service

access_logger = logging.getLogger("tokenyard.access")

_PROBES = ("/healthz", "/readyz")


class RequestMiddleware:
    """Wraps the whole app. Litestar runs its own `middleware` after routing, so they would miss every 404 and 405."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        started = perf_counter()
        service = self._service
        state = scope[REQUEST_STATE] = RequestState(scope, send)
        try:
            if scope["path"] not in _PROBES and not service.turns.is_free():
                state.is_shed = not await service.turns.wait()
            if service.cors and service.cors.apply(state):
                await _answer_preflight(state)
            else:
                await self._app(scope, receive, state.send)
        finally:
            del scope[REQUEST_STATE]  # A reference cycle would keep the request until the garbage collector ran.

        # Never the URL, which can hold a user's text.
        route = state.route_label or scope.get("path_template", "unmatched")
        record(service, state, route, perf_counter() - started)


def record(service: Service, state: RequestState, route: str, seconds: float) -> None:
    service.request_metrics.record(route, state.status, seconds)
    if service.settings.access_log:
        _log_access(state, route, seconds)


async def _answer_preflight(state: RequestState) -> None:
    state.route_label = "preflight"
    headers = [(b"content-type", b"text/plain"), (b"content-length", b"0")]
    await state.send({"type": "http.response.start", "status": 200, "headers": headers})
    await state.send({"type": "http.response.body", "body": b""})


def _log_access(state: RequestState, route: str, seconds: float) -> None:
    fields = {
        "request_id": state.request_id.decode(),
        "method": state.scope["method"],
        "route": route,
        "status": state.status,
        "duration_ms": round(seconds * 1000, 3),
    }
    access_logger.info("Request", extra={"fields": fields})
