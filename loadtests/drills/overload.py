"""At three times its capacity, a server answers rightly or with a 503, passes its probes, and stays in its memory.

    uv run --group bench python -m loadtests.drills.overload

The server gets one core and the clients another. Needs Linux.
"""

import http.client
import os
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import uvloop

from loadtests.drills.support import MIB, PeakMemory, conclude, options, temporary_store
from loadtests.drills.traffic import Client, questions
from tests.support.server import Server

OVERLOAD = 3
CAPACITY_SECONDS = 5
PROBE_LIMIT_MS = 100
MEMORY_LIMIT_MIB = 1024


def probe(port: int, seconds: float) -> list[float]:
    """Milliseconds for each /healthz, on a new connection as Kubernetes does it."""
    waits, end = [], time.monotonic() + seconds
    while (start := time.monotonic()) < end:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("GET", "/healthz")
        assert connection.getresponse().status == 200
        waits.append((time.monotonic() - start) * 1000)
        connection.close()
        time.sleep(0.05)
    return waits


def overload(store: Path, small: int, seconds: int) -> dict[str, bool]:
    asked = questions(small)
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[0]})  # The server inherits it.
    with Server(store) as server, ProcessPoolExecutor(1) as prober:
        os.sched_setaffinity(0, {cores[-1]})
        uvloop.run(Client(server.url, asked).keep_busy(16, 1))  # Fills the caches.
        calm = Client(server.url, asked)
        uvloop.run(calm.keep_busy(16, CAPACITY_SECONDS))
        capacity = calm.outcomes["right"] / CAPACITY_SECONDS
        size = statistics.mean(len(question.request) for question in asked)
        print(
            f"{small} small to 200 large: capacity {capacity:,.0f} requests ({capacity * size / MIB:.0f} MiB) a second"
        )

        storm = Client(server.url, asked)
        probes = prober.submit(probe, server.client.base_url.port, seconds)
        with PeakMemory(server, every=0.5) as memory:
            uvloop.run(storm.offer(OVERLOAD * capacity, seconds))
        percentiles, peak = statistics.quantiles(probes.result(), n=100), memory.mib
    os.sched_setaffinity(0, cores)

    offered = storm.outcomes.total() / seconds / capacity
    print(f"At {offered:.1f} times that for {seconds} s: {dict(storm.outcomes)}")
    print(f"/healthz: {percentiles[49]:.0f} ms at p50, {percentiles[98]:.0f} ms at p99. Peak memory: {peak:.0f} MiB")
    return {
        "the client kept up": offered > OVERLOAD * 0.97,
        "every answer was right or a 503": (calm.outcomes + storm.outcomes).keys() == {"right", "503"},
        f"/healthz stayed under {PROBE_LIMIT_MS} ms at p99": percentiles[98] < PROBE_LIMIT_MS,
        f"memory stayed under {MEMORY_LIMIT_MIB} MiB": peak < MEMORY_LIMIT_MIB,
    }


def main() -> None:
    parser = options(__doc__, seconds=60)
    parser.add_argument(
        "--small", type=int, nargs="+", default=[200, 800], help="small requests for each 200 large (default: 200 800)"
    )
    arguments = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with temporary_store() as store:
        results = {small: overload(store, small, arguments.seconds) for small in arguments.small}
    conclude({f"with {small}, {promise}": kept for small in results for promise, kept in results[small].items()})


if __name__ == "__main__":
    main()
