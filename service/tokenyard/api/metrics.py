"""A worker's metrics: read from its state when Prometheus asks, and summed over workers.

Labels come from the route table and the store, never from a request.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from tokenyard.api.request_metrics import BUCKETS, RequestMetrics
from tokenyard.api.service import Service
from tokenyard.store import Registry

CONTENT_TYPE = "text/plain; version=0.0.4"

Figures = dict[str, list[int]]
"""For each version, one process's value of each of _TOKENIZER_METRICS."""

_TOKENIZER_METRICS: list[tuple[type[CounterMetricFamily] | type[GaugeMetricFamily], str, str]] = [
    (CounterMetricFamily, "tokens", "Tokens counted, encoded or decoded."),
    (CounterMetricFamily, "text_bytes", "UTF-8 bytes of text tokenized or decoded."),
    (CounterMetricFamily, "estimates", "Counts that were answered as estimates."),
    (CounterMetricFamily, "cache_hits", "Words found in the cache."),
    (CounterMetricFamily, "cache_misses", "Words not found in the cache."),
    (CounterMetricFamily, "cache_evictions", "Words dropped from the cache to make room."),
    (GaugeMetricFamily, "cache_entries", "Words in the cache."),
    (GaugeMetricFamily, "cache_size_bytes", "Bytes of the cache in use."),
    (GaugeMetricFamily, "cache_capacity_bytes", "Bytes that the cache may use."),
]


def read_figures(registry: Registry) -> Figures:
    figures = {}
    for loaded in registry:
        usage, cache = loaded.usage, loaded.tokenizer.cache_stats()
        counters = [usage.tokens, usage.text_bytes, usage.estimates, cache.hits, cache.misses, cache.evictions]
        figures[loaded.ref] = [*counters, cache.entries, cache.size_bytes, cache.capacity_bytes]
    return figures


def add_counters(totals: Figures, ended: Figures) -> Figures:
    """`totals`, with the counters of a process that has ended. Its gauges end with it."""
    summed = dict(totals)
    for ref, values in ended.items():
        before = totals.get(ref) or [0] * len(values)
        summed[ref] = [
            total + value if family is CounterMetricFamily else 0
            for total, value, (family, _, _) in zip(before, values, _TOKENIZER_METRICS, strict=True)
        ]
    return summed


def collect(service: Service, helpers_figures: list[Figures]) -> list[Metric]:
    return [
        *_request_metrics(service.request_metrics),
        *_tokenizer_metrics([read_figures(service.context.registry), *helpers_figures]),
        GaugeMetricFamily(
            "tokenyard_inflight_bytes", "Bytes held by bodies and answers.", service.admission.inflight_bytes
        ),
    ]


def combine(workers: Iterable[list[Metric]]) -> list[Metric]:
    families: dict[str, Metric] = {}
    values: dict[tuple[str, str, tuple[tuple[str, str], ...]], float] = {}
    for metrics in workers:
        for metric in metrics:
            families.setdefault(metric.name, Metric(metric.name, metric.documentation, metric.type))
            for sample in metric.samples:
                key = (metric.name, sample.name, tuple(sample.labels.items()))
                values[key] = values.get(key, 0) + sample.value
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


def _tokenizer_metrics(processes: list[Figures]) -> Iterator[Metric]:
    for column, (family_type, name, description) in enumerate(_TOKENIZER_METRICS):
        family = family_type(f"tokenyard_{name}", description, labels=["tokenizer"])
        for ref in processes[0]:
            family.add_metric([ref], sum(figures[ref][column] for figures in processes if ref in figures))
        yield family
