"""Every metric: read from a worker's state when Prometheus asks, and summed over workers.

Labels come from the route table and the store, never from a request.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from operator import add, attrgetter

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from tokenyard.api.request_metrics import BUCKETS, RequestMetrics
from tokenyard.api.service import Service
from tokenyard.store import Registry

CONTENT_TYPE = "text/plain; version=0.0.4"

_Family = type[CounterMetricFamily] | type[GaugeMetricFamily]
_USAGE: list[tuple[_Family, str, str, str]] = [
    (CounterMetricFamily, "tokens", "tokens", "Tokens counted, encoded or decoded."),
    (CounterMetricFamily, "text_bytes", "text_bytes", "UTF-8 bytes of text tokenized or decoded."),
    (CounterMetricFamily, "estimates", "estimates", "Counts that were answered as estimates."),
]
_CACHE: list[tuple[_Family, str, str, str]] = [
    (CounterMetricFamily, "cache_hits", "hits", "Words found in the cache."),
    (CounterMetricFamily, "cache_misses", "misses", "Words not found in the cache."),
    (CounterMetricFamily, "cache_evictions", "evictions", "Words dropped from the cache to make room."),
    (GaugeMetricFamily, "cache_entries", "entries", "Words in the cache."),
    (GaugeMetricFamily, "cache_size_bytes", "size_bytes", "Bytes of the cache in use."),
    (GaugeMetricFamily, "cache_capacity_bytes", "capacity_bytes", "Bytes that the cache may use."),
]
_PROCESS = ProcessCollector(namespace="tokenyard", registry=None)
_PROCESS_METRICS = ("_cpu_seconds", "_resident_memory_bytes", "_open_fds")
# What makes no sense as a sum over workers.
_COMBINE: dict[str, Callable[[float, float], float]] = {
    "tokenyard_tokenizer_loaded": max,
    "tokenyard_last_reload_successful": min,
}


def collect(service: Service) -> list[Metric]:
    return [
        *_request_metrics(service.request_metrics),
        *_tokenizer_metrics(service.context.registry),
        *_worker_metrics(service),
    ]


def combine(workers: Iterable[list[Metric]]) -> list[Metric]:
    families: dict[str, Metric] = {}
    values: dict[tuple[str, str, tuple[tuple[str, str], ...]], float] = {}
    for metrics in workers:
        for metric in metrics:
            families.setdefault(metric.name, Metric(metric.name, metric.documentation, metric.type))
            merge = _COMBINE.get(metric.name, add)
            for sample in metric.samples:
                key = (metric.name, sample.name, tuple(sample.labels.items()))
                values[key] = merge(values[key], sample.value) if key in values else sample.value
    for (family, name, labels), value in values.items():
        families[family].add_sample(name, dict(labels), value)
    return list(families.values())


def render(metrics: list[Metric]) -> bytes:
    return generate_latest(_Collected(metrics))


@dataclass
class _Collected:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def _request_metrics(recorded: RequestMetrics) -> Iterator[Metric]:
    labels = ("route", "status")
    requests = CounterMetricFamily("tokenyard_requests", "Requests answered.", labels=labels)
    durations = HistogramMetricFamily(
        "tokenyard_request_duration_seconds", "From a request's headers to the end of its answer.", labels=labels
    )
    bounds = [*map(str, BUCKETS), "+Inf"]
    for (route, status), histogram in sorted(recorded.by_route_and_status.copy().items()):
        counts = list(accumulate(histogram.counts))
        requests.add_metric((route, str(status)), counts[-1])
        durations.add_metric((route, str(status)), list(zip(bounds, counts, strict=True)), histogram.seconds)
    yield requests
    yield durations


def _tokenizer_metrics(registry: Registry) -> Iterator[Metric]:
    usage = {loaded.ref: loaded.usage for loaded in registry}
    caches = {loaded.ref: loaded.tokenizer.cache_stats() for loaded in registry}
    for table, sources in ((_USAGE, usage), (_CACHE, caches)):
        for family_type, name, attribute, description in table:
            family = family_type(f"tokenyard_{name}", description, labels=["tokenizer"])
            for ref, source in sources.items():
                family.add_metric([ref], attrgetter(attribute)(source))
            yield family

    versions = GaugeMetricFamily(
        "tokenyard_tokenizer_loaded", "1 for each loaded version.", labels=("tokenizer", "algorithm", "digest")
    )
    for loaded in registry:
        versions.add_metric((loaded.ref, loaded.manifest.algorithm, loaded.manifest.digest[:12]), 1)
    yield versions


def _worker_metrics(service: Service) -> Iterator[Metric]:
    reloader = service.reloader
    reloads = CounterMetricFamily("tokenyard_reloads", "Reloads of the store, by each worker.", labels=["result"])
    reloads.add_metric(["success"], reloader.successes)
    reloads.add_metric(["failure"], reloader.failures)
    yield reloads
    yield GaugeMetricFamily(
        "tokenyard_last_reload_successful",
        "0 while a failed reload leaves old tokenizers serving.",
        reloader.up_to_date,
    )
    yield GaugeMetricFamily(
        "tokenyard_inflight_bytes", "Bytes held by large requests.", service.admission.inflight_bytes
    )
    yield GaugeMetricFamily(
        "tokenyard_inflight_limit_bytes",
        "Bytes past which large requests get a 503.",
        service.settings.max_inflight_bytes,
    )
    yield GaugeMetricFamily("tokenyard_workers", "Worker processes that are serving.", 1)
    yield from (metric for metric in _PROCESS.collect() if metric.name.endswith(_PROCESS_METRICS))
