"""The routes for machines that watch the server: two probes and the metrics."""

from collections.abc import Callable

from litestar import HttpMethod, route
from litestar.handlers import HTTPRouteHandler
from litestar.types import Scope
from prometheus_client import Metric

from tokenyard.api import metrics
from tokenyard.api.problems import NotReadyError
from tokenyard.api.service import Service

READING = [HttpMethod.GET, HttpMethod.HEAD]


def monitoring_handlers(service: Service, gather_metrics: Callable[[], list[Metric]]) -> list[HTTPRouteHandler]:
    @route("/healthz", http_method=READING)
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @route("/readyz", http_method=READING)
    async def readiness() -> dict[str, str]:
        if service.stopping:
            raise NotReadyError("The server is stopping. Send requests to another.")
        return {"status": "ready"}

    # On a thread, since it waits for the other workers' figures.
    @route("/metrics", http_method=READING, media_type=metrics.CONTENT_TYPE, sync_to_thread=True)
    def scrape(scope: Scope) -> bytes:
        service.keys.check(scope["state"]["exchange"])
        return metrics.render(gather_metrics())

    return [health, readiness, scrape]
