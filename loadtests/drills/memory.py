"""The most memory that requests can cost at the default limits, and what it costs to refuse those past a limit.

    uv run python -m loadtests.drills.memory

Each server's data segment is capped (RLIMIT_DATA), so that passing the bound is a 500 or a crash. Needs Linux.
"""

import http.client
import json
import resource
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path
from typing import Any

import psutil

from loadtests.drills.support import MIB, conclude, peak_mib, resident_mib, temporary_store, warm_server
from tests.support.server import Server
from tokenyard.settings import Settings

BOUND_MIB = 5120
"""What a worker never passes, with the default settings and the default image's tokenizers."""
REFUSAL_CAP_MIB = 1024
REFUSAL_CPU_SECONDS = 2
CROWD = 16
BODY, INCLUDE = Settings().max_body_bytes - 1000, Settings().max_include_bytes - 10
DETAILS = ["tokens", "offsets", "bytes"]
TOOL = '{"model":"gpt-4o","messages":[{"role":"user","content":""}],"tools":[{"type":"function","function":{"name":"f",'

Case = tuple[str, str, Iterable[bytes] | bytes]


def run_of(unit: str, size: int, **fields: Any) -> bytes:
    """One emoji makes Python spend four bytes on every character."""
    return json.dumps({"text": "🦜" + unit * (size // len(unit.encode())), **fields}, ensure_ascii=False).encode()


def list_of(item: str, opening: str, closing: str = "}") -> bytes:
    return f"{opening}[{','.join([item] * (BODY // (len(item) + 1)))}]{closing}".encode()


def costliest() -> Iterator[Case]:
    yield "One word, BPE", "/encode", run_of("a", BODY, tokenizer="o200k_base")
    yield "One word, Unigram", "/encode", run_of("a", BODY, tokenizer="t5")
    yield "8 MiB that NFKC makes one word of 48", "/encode", run_of("㌖", BODY // 2, tokenizer="t5")
    yield "A token a byte, WordPiece", "/encode", run_of("!", BODY, tokenizer="bert")
    yield "Every detail of a text that NFKC swells", "/encode", run_of("ﷺ", INCLUDE, tokenizer="t5", include=DETAILS)
    yield "A comparison of a token a byte", "/compare", run_of("\x7f", BODY, tokenizers=["gpt2"])
    yield "Four million ids", "/decode", list_of("300", '{"ids":')
    yield "A tool with five million objects", "/count", list_of("{}", TOOL + '"parameters":{"a":', "}}}]}")


def past_a_limit() -> Iterator[Case]:
    yield "A body of 256 MiB", "/count", run_of("a", 256 * MIB)
    yield "The same with no Content-Length", "/count", repeat(b" " * MIB, 256)
    yield "Three million texts", "/count", list_of('"ab"', '{"texts":')
    yield "Five million lists of ids", "/decode", list_of("[]", '{"batch":')
    yield "Ids of 350 MB of text", "/decode", list_of("72056", '{"tokenizer":"o200k_base","ids":')
    yield "Offsets for 16 MiB", "/encode", run_of("a", BODY, include=DETAILS)
    yield "16 MiB under five tokenizers", "/compare", run_of("a", BODY)
    yield "Chunks that overlap a thousandfold", "/chunk", run_of("word ", BODY, max_tokens=1000, overlap=999)
    yield "A word that NFKC makes 96 MiB", "/encode", run_of("㌖", BODY, tokenizer="t5")
    yield "An explanation of 16 MiB", "/explain", run_of("a", BODY)


def send(server: Server, route: str, body: Iterable[bytes] | bytes, pause: float = 0) -> int:
    """The status. `pause` leaves the answer waiting in the server."""
    connection = http.client.HTTPConnection("127.0.0.1", server.client.base_url.port, timeout=600)
    connection.request("POST", route, body)
    response = connection.getresponse()
    time.sleep(pause)
    while response.read(MIB):
        pass
    connection.close()
    return response.status


def cap(server: Server, mib: int) -> None:
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (mib * MIB, mib * MIB))


def measure(server: Server, cases: Iterable[Case]) -> Iterator[tuple[int, float]]:
    """Prints a row for each case, sent alone. Yields its status and the server's CPU seconds."""
    process = psutil.Process(server.process.pid)
    for name, route, body in cases:
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Starts the peak afresh.
        memory, cpu = resident_mib(server), sum(process.cpu_times()[:2])
        status = send(server, route, body)
        cpu = sum(process.cpu_times()[:2]) - cpu
        print(f"| {name} | `{route}` | {status} | {peak_mib(server) - memory:.0f} MiB | {cpu:.2f} s |", flush=True)
        yield status, cpu


def main() -> None:
    with temporary_store() as store:
        with warm_server(store) as server:
            cap(server, REFUSAL_CAP_MIB)
            refusals = list(measure(server, past_a_limit()))
        with warm_server(store) as server, ThreadPoolExecutor(CROWD) as clients:
            cap(server, BOUND_MIB)
            alone = {status for status, _ in measure(server, costliest())}
            together: Counter[int] = Counter()
            for name, route, body in costliest():
                together.update(clients.map(send, [server] * CROWD, repeat(route), repeat(body), repeat(5)))
                print(f"{CROWD} at once, {name}: a peak so far of {peak_mib(server):.0f} MiB", flush=True)
            peak = peak_mib(server)
            print(f"Statuses: {dict(together)}. Afterwards: {resident_mib(server):.0f} MiB")
    conclude(
        {
            f"all past a limit got a 413 within {REFUSAL_CAP_MIB} MiB": all(status == 413 for status, _ in refusals),
            f"no refusal took {REFUSAL_CPU_SECONDS} s of CPU": max(cpu for _, cpu in refusals) < REFUSAL_CPU_SECONDS,
            "all within the limits were answered, or in a crowd got a 503": alone == {200} == together.keys() - {503},
            f"memory stayed under {BOUND_MIB} MiB": peak < BOUND_MIB,
        }
    )


if __name__ == "__main__":
    main()
