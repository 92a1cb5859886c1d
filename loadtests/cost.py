"""What asking for a cost adds to a small /count, in the server's own processor time.

Run with `uv run python -m loadtests.cost`. Exits non-zero if it adds 25% or more.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

import psutil

from tests.support.server import Server
from tests.support.stores import add_vocabulary

ROUNDS = 9
REQUESTS = 6000
TARGET = 1.25
VARIANTS = {
    "no cost": {"tokenizer": "o200k_base"},
    "gpt-4o": {"model": "gpt-4o"},
    "tiers, cached and output tokens": {"model": "gpt-5.4", "cached_tokens": 5, "output_tokens": 500},
    "dated prices and a stand-in": {"model": "gemini-2.5-pro", "output_tokens": 500},
}


def requests_for(fields: dict[str, object]) -> list[bytes]:
    manual = "".join(topics.values())
    texts = (manual[start : start + 200] for start in range(0, 50 * REQUESTS, 50))
    bodies = (json.dumps({"text": text, **fields}).encode() for text in texts)
    head = b"POST /count HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n"
    return [head % len(body) + body for body in bodies]


def microseconds_each(server: Server, requests: list[bytes]) -> float:
    process = psutil.Process(server.process.pid)
    with server.connect() as connection:
        before = sum(process.cpu_times()[:2])
        for request in requests:
            connection.sendall(request)
            answer = b""
            while not answer.endswith(b"}"):
                answer += connection.recv(4096) or sys.exit("The server closed the connection.")
            if not answer.startswith(b"HTTP/1.1 200"):
                sys.exit(answer.decode())
        return (sum(process.cpu_times()[:2]) - before) / len(requests) * 1e6


def main() -> None:
    requests = {name: requests_for(fields) for name, fields in VARIANTS.items()}
    with tempfile.TemporaryDirectory() as folder:
        add_vocabulary(Path(folder), "o200k_base")
        with Server(folder) as server:
            # The variants take turns, so that a change in the machine's speed hits them all. The first turn warms up.
            _, *rounds = (
                {name: microseconds_each(server, batch) for name, batch in requests.items()} for _ in range(ROUNDS + 1)
            )
    ratios = {name: statistics.median(times[name] / times["no cost"] for times in rounds) for name in VARIANTS}
    for name, ratio in ratios.items():
        print(f"{name:32} {statistics.median(times[name] for times in rounds):6.1f} µs  {ratio:.2f}x")
    if max(ratios.values()) >= TARGET:
        sys.exit(f"A cost adds more than {TARGET - 1:.0%}.")


if __name__ == "__main__":
    main()
