"""One download, which ends in bounded time and memory whatever the network does."""

import queue
import threading
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx

from tokenyard.errors import DownloadError

MAX_BYTES = 256 << 20


class RefusedError(DownloadError):
    """The server answered, with an error."""

    def __init__(self, url: str, status: int) -> None:
        super().__init__(f"{public_url(url)} answered with status {status}.")
        self.status = status


@dataclass(frozen=True)
class Downloader:
    stall_seconds: float = 60
    total_seconds: float = 900
    on_progress: Callable[[str, int, int | None], None] = lambda url, received, total: None

    def get(self, url: str, headers: Mapping[str, str] | None = None) -> bytes:
        deadline = time.monotonic() + self.total_seconds
        content = bytearray()
        with closing(self._pieces(url, headers)) as pieces:
            for piece, total in pieces:
                content += piece
                if len(content) > MAX_BYTES:
                    raise DownloadError(f"{public_url(url)} is over {MAX_BYTES >> 20} MiB, too large for a tokenizer.")
                if time.monotonic() > deadline:
                    raise DownloadError(f"{public_url(url)} took over {self.total_seconds:g} s. Try again.")
                self.on_progress(url, len(content), total)
        return bytes(content)

    def _pieces(self, url: str, headers: Mapping[str, str] | None) -> Generator[tuple[bytes, int | None]]:
        """Transfers on a thread that can be left behind, since no time-out of httpx covers a hung name lookup."""
        arrivals: queue.SimpleQueue[tuple[bytes, int | None] | Exception | None] = queue.SimpleQueue()
        abandoned = threading.Event()

        def transfer() -> None:
            try:
                # httpx drops `Authorization` at a redirect to another host.
                with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=timeout) as response:
                    if response.status_code != httpx.codes.OK:
                        raise RefusedError(url, response.status_code)
                    total = None if "content-encoding" in response.headers else response.headers.get("content-length")
                    for piece in response.iter_bytes():
                        if abandoned.is_set():
                            return
                        arrivals.put((piece, int(total) if total else None))
                arrivals.put(None)
            except Exception as error:
                arrivals.put(error)

        timeout = httpx.Timeout(self.stall_seconds + 1, connect=min(self.stall_seconds, 10))
        threading.Thread(target=transfer, daemon=True).start()
        try:
            while arrival := arrivals.get(timeout=self.stall_seconds):
                if isinstance(arrival, DownloadError):
                    raise arrival
                if isinstance(arrival, Exception):
                    cause = str(arrival).rstrip(".") or type(arrival).__name__
                    raise DownloadError(f"Cannot download {public_url(url)}: {cause}. Check the network.")
                yield arrival
        except queue.Empty:
            raise DownloadError(
                f"{public_url(url)} sent nothing for {self.stall_seconds:g} s. Check the network."
            ) from None
        finally:
            abandoned.set()


def public_url(url: str) -> str:
    """Without the password that a mirror's address may hold."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
