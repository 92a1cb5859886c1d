"""What the drills share."""

import argparse
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import psutil

from tests.support.server import Server, wait_until
from tests.support.stores import add_vocabulary

MIB = 1 << 20
BOUND_MIB = 2048
"""What a replica never passes, with the default settings and the default image's tokenizers."""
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
    """Of all its processes, with the pages that they share counted once. Linux only."""
    total = 0
    supervisor = psutil.Process(server.process.pid)
    for process in [supervisor, *supervisor.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / MIB


class PeakMemory:
    """The highest `resident_mib` that is seen during a `with` block."""

    def __init__(self, server: Server, every: float = 0.02) -> None:
        self.mib = 0.0
        self._server, self._every = server, every
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample)

    def __enter__(self) -> Self:
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()

    def _sample(self) -> None:
        while not self._done.is_set():
            self.mib = max(self.mib, resident_mib(self._server))
            self._done.wait(self._every)


def conclude(promises: dict[str, bool]) -> None:
    for promise, kept in promises.items():
        print("ok    " if kept else "FAILED", promise)
    sys.exit(not all(promises.values()))
