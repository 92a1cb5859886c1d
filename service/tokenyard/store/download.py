"""One download, which ends in bounded time and memory whatever the network does."""

import queue
import ssl
import threading
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from tokenyard.errors import DownloadError

MAX_BYTES = 256 << 20

_ATTEMPTS = 5
_DROPPED = (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError)


class RefusedError(DownloadError):
    """The server answered with an error that asking again will not change."""

    def __init__(self, url: str, status: int) -> None:
        super().__init__(f"{public_url(url)} answered with status {status}.")
        self.status = status


class UnreachableError(DownloadError):
    """The network or the server is down."""


class _PassingError(UnreachableError):
    """A failure that may be over in a moment."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Page(NamedTuple):
    url: str
    """After any redirects."""
    content: bytes


class _Block(NamedTuple):
    url: str
    content: bytes
    total: int | None


@dataclass(frozen=True)
class Downloader:
    stall_seconds: float = 60
    total_seconds: float = 900
    on_progress: Callable[[str, int, int | None], None] = lambda url, received, total: None
    on_notice: Callable[[str], None] = lambda message: None
    first_pause_seconds: float = 0.25
    tls: ssl.SSLContext | bool = True
    proxy: str | None = None

    def get(self, url: str, headers: Mapping[str, str] | None = None) -> bytes:
        return self.get_page(url, headers).content

    def get_page(self, url: str, headers: Mapping[str, str] | None = None) -> Page:
        """Tries again after a 429, a 5xx or a dropped connection, for as long as the deadline allows."""
        deadline = time.monotonic() + self.total_seconds
        attempt = 1
        while True:
            try:
                return self._attempt(url, headers, deadline)
            except _PassingError as error:
                pause = max(error.retry_after, self.first_pause_seconds * 2 ** (attempt - 1))
                if attempt == _ATTEMPTS or time.monotonic() + pause > deadline:
                    when = f"in {error.retry_after:.0f} s, as it asks" if error.retry_after else "later"
                    raise UnreachableError(f"{error} Try again {when}.") from None
                self.on_notice(f"{error} Trying again in {pause:g} s.")
                time.sleep(pause)
                attempt += 1

    def _attempt(self, url: str, headers: Mapping[str, str] | None, deadline: float) -> Page:
        content, final_url = bytearray(), url
        with closing(self._blocks(url, headers, deadline)) as blocks:
            for block in blocks:
                content += block.content
                final_url = block.url
                if len(content) > MAX_BYTES:
                    raise DownloadError(f"{public_url(url)} is over {MAX_BYTES >> 20} MiB, too large for a tokenizer.")
                self.on_progress(public_url(url), len(content), block.total)
        return Page(final_url, bytes(content))

    def _blocks(self, url: str, headers: Mapping[str, str] | None, deadline: float) -> Generator[_Block]:
        """Transfers on a thread that can be left behind, since no time-out of httpx covers a hung name lookup."""
        arrivals: queue.SimpleQueue[_Block | DownloadError | None] = queue.SimpleQueue()
        abandoned = threading.Event()

        def transfer() -> None:
            try:
                with closing(self._stream(url, headers)) as blocks:
                    for block in blocks:
                        if abandoned.is_set():
                            return
                        arrivals.put(block)
                arrivals.put(None)
            except Exception as error:
                arrivals.put(_explained(url, error))

        threading.Thread(target=transfer, daemon=True).start()
        try:
            while (remaining := deadline - time.monotonic()) > 0:
                try:
                    arrival = arrivals.get(timeout=min(self.stall_seconds, remaining))
                except queue.Empty:
                    if remaining < self.stall_seconds:
                        break
                    raise UnreachableError(
                        f"{public_url(url)} sent nothing for {self.stall_seconds:g} s. Check the network."
                    ) from None
                if arrival is None:
                    return
                if isinstance(arrival, DownloadError):
                    raise arrival
                yield arrival
            raise UnreachableError(f"{public_url(url)} took over {self.total_seconds:g} s. Try again.")
        finally:
            abandoned.set()

    def _stream(self, url: str, headers: Mapping[str, str] | None) -> Generator[_Block]:
        timeout = httpx.Timeout(self.stall_seconds + 1, connect=min(self.stall_seconds, 10))
        # httpx drops `Authorization` at a redirect to another host.
        with httpx.stream(
            "GET", url, headers=headers, follow_redirects=True, timeout=timeout, verify=self.tls, proxy=self.proxy
        ) as response:
            status = response.status_code
            if status == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
                retry_after = _seconds_until(response.headers.get("retry-after", ""))
                raise _PassingError(f"{public_url(url)} answered with status {status}.", retry_after)
            if status != httpx.codes.OK:
                raise RefusedError(url, status)
            total = None if "content-encoding" in response.headers else response.headers.get("content-length")
            for content in response.iter_bytes():
                yield _Block(str(response.url), content, int(total) if total else None)


def _explained(url: str, error: Exception) -> DownloadError:
    if isinstance(error, DownloadError):
        return error
    message = f"Cannot download {public_url(url)}: {str(error).rstrip('.') or type(error).__name__}."
    if isinstance(error, _DROPPED):
        return _PassingError(message)
    return UnreachableError(f"{message} Check the network.")


def _seconds_until(retry_after: str) -> float:
    """`Retry-After` is a number of seconds or a date. Anything else asks for no wait."""
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(retry_after)
        return float(max(mktime_tz(date) - int(time.time()) if date else int(retry_after), 0))
    return 0


def public_url(url: str) -> str:
    """Without the password or signature that a mirror's address may hold."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
