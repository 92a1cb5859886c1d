"""Refusing a request from its head alone, before it has a task and before its body is copied.

The app refuses the same requests, but takes nearly as long over that as over answering a small one. A server that is
offered several times its capacity would then do nothing else, and still fall behind.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from tokenyard.api.error_handler import problem_response
from tokenyard.api.middleware import record
from tokenyard.api.problems import OverloadedError, problem_for
from tokenyard.api.request_state import RequestState, declared_size
from tokenyard.api.route import Route
from tokenyard.api.routes import ROUTES
from tokenyard.api.service import Service
from tokenyard.api.turns import SHED

_ROUTES: dict[tuple[str, str], Route] = {(route.method, route.path): route for route in ROUTES if "{" not in route.path}


def early_refusal(service: Service, scope: Any, servers_headers: Sequence[tuple[bytes, bytes]]) -> bytes | None:
    """The whole 503, or None if the request should go to the app."""
    is_shed = service.turns.is_overloaded()
    if not (is_shed or service.admission.inflight_bytes):
        return None
    key = scope["method"], scope["path"]
    if key not in _ROUTES or not (is_shed or _lacks_room(service, declared_size(scope["headers"]))):
        return None
    state = RequestState(scope, None)
    if service.cors:
        service.cors.apply(state)
    state.status = 503
    record(service, state, scope["path"], 0)
    lines = [b"%b: %b\r\n" % header for header in (*servers_headers, *state.response_headers)]
    rest = _rest_of_response(key, SHED if is_shed else service.admission.full_message())
    return b"".join([b"HTTP/1.1 503 Service Unavailable\r\n", *lines, rest])


def _lacks_room(service: Service, size: int) -> bool:
    needs_helper = size <= service.settings.max_body_bytes and not service.light_work.takes_size(size)
    return needs_helper and not service.admission.has_room_for_job(size)


@cache
def _rest_of_response(key: tuple[str, str], message: str) -> bytes:
    headers, body = problem_response(problem_for(OverloadedError(message)), _ROUTES[key])
    return b"".join([*(b"%b: %b\r\n" % header for header in headers), b"\r\n", body])
