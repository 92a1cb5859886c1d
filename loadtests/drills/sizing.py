"""The CPU time to start and the memory at rest, for several stores.

uv run --group bench python -m loadtests.drills.sizing
"""

from loadtests.drills.support import IMAGE_SET, MIB, temporary_store
from tests.support.server import Server

STORES = [["gpt2"], ["o200k_base"], ["xlmr"], IMAGE_SET]


def main() -> None:
    print("| Store | CPU to start | Memory |\n|---|--:|--:|")
    for names in STORES:
        with temporary_store(names) as store, Server(store) as server:
            cpu = server.metric("tokenyard_process_cpu_seconds_total")
            memory = server.metric("tokenyard_process_resident_memory_bytes") / MIB
        print(f"| {', '.join(names)} | {cpu:.1f} s | {memory:.0f} MiB |", flush=True)


if __name__ == "__main__":
    main()
