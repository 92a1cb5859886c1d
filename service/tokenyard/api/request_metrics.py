"""Counts of requests. They are plain numbers: prometheus-client's own cost more than a small request's work."""

from bisect import bisect_left
from collections import defaultdict

BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0)


class Histogram:
    __slots__ = ("counts", "seconds")

    def __init__(self) -> None:
        self.counts = [0] * (len(BUCKETS) + 1)
        self.seconds = 0.0


class RequestMetrics:
    """Written by the event loop's thread alone."""

    def __init__(self) -> None:
        self.by_route_and_status: defaultdict[tuple[str, int], Histogram] = defaultdict(Histogram)

    def record(self, route: str, status: int, seconds: float) -> None:
        histogram = self.by_route_and_status[route, status]
        histogram.counts[bisect_left(BUCKETS, seconds)] += 1
        histogram.seconds += seconds
