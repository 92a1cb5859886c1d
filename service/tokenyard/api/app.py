"""Puts the Litestar app together."""

from collections.abc import Callable, Sequence

from litestar import Litestar
from litestar.types import ASGIApp

from tokenyard.api.endpoint import operation_handler
from tokenyard.api.error_handler import error_response
from tokenyard.api.middleware import RequestMiddleware
from tokenyard.api.monitoring import monitoring_handlers
from tokenyard.api.openapi import openapi_handler
from tokenyard.api.route import Route
from tokenyard.api.routes import ROUTES
from tokenyard.api.service import Service
from tokenyard.web.pages import page_handlers


def create_app(service: Service, render_metrics: Callable[[], bytes], routes: Sequence[Route] = ROUTES) -> ASGIApp:
    app = Litestar(
        [
            *(operation_handler(route, service) for route in routes),
            *monitoring_handlers(service, render_metrics),
            openapi_handler(routes, service.settings),
            *(page_handlers() if service.settings.playground else ()),
        ],
        exception_handlers={Exception: error_response},
        openapi_config=None,
        logging_config=None,
    )
    return RequestMiddleware(app, service)
