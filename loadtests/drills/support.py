"""What the drills share."""

import argparse
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.server import Server, wait_until
from tests.support.stores import add_vocabulary

MIB = 1 << 20
DEPLOY = Path(__file__).parents[2] / "deploy"
IMAGE_SET = ("gpt2", "o200k_base", "cl100k_base", "bert", "t5")
"""The test vocabularies that match the tokenizers in the default image."""


def options(description: str | None, seconds: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=int, default=seconds, help=f"how long to run (default: {seconds})")
    return parser


@contextmanager
def temporary_store(names: Iterable[str] = IMAGE_SET) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            add_vocabulary(Path(folder), name)
        yield Path(folder)


@contextmanager
def warm_server(store: Path, *flags: str) -> Iterator[Server]:
    with Server(store, *flags) as server:
        server.client.get("/models")  # Waits for the price list, which loads after the start.
        yield server


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command: list[str], port: int) -> Iterator[None]:
    """Another program, from when it listens on the port to the end of the block."""

    def listening() -> bool:
        if process.poll() is not None:
            sys.exit(f"`{' '.join(command)}` did not start.")
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    if not shutil.which(command[0]):
        sys.exit(f"This needs {command[0]} on the PATH.")
    with subprocess.Popen(command) as process:
        try:
            wait_until(listening)
            yield
        finally:
            process.terminate()


def resident_mib(server: Server) -> float:
    return psutil.Process(server.process.pid).memory_info().rss / MIB


def peak_mib(server: Server) -> float:
    """The kernel's high-water mark, which misses no spike as sampling would. Linux only."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def conclude(promises: dict[str, bool]) -> None:
    for promise, kept in promises.items():
        print("ok    " if kept else "FAILED", promise)
    sys.exit(not all(promises.values()))
