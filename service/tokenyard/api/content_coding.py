"""Compressed bodies."""

import gzip
import io
import zlib

from tokenyard.api.problems import UnsupportedCodingError
from tokenyard.errors import InvalidRequestError
from tokenyard.operations.context import over_limit
from tokenyard.store import quoted

_STEP_BYTES = 1 << 20


def is_gzip(headers: list[tuple[bytes, bytes]]) -> bool:
    """Refuses every other coding: a body that was read as it is would get a wrong count."""
    given = b",".join(value for name, value in headers if name == b"content-encoding")
    codings = [coding for coding in given.lower().replace(b",", b" ").split() if coding != b"identity"]
    if codings not in ([], [b"gzip"], [b"x-gzip"]):
        raise UnsupportedCodingError(
            f"`Content-Encoding` is {quoted(given.decode('latin-1'))}. Send the body as it is, or in gzip, once."
        )
    return bool(codings)


def expand(body: bytes, limit: int) -> bytes:
    expanded = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as compressed:
            while expanded.write(compressed.read(_STEP_BYTES)):
                if expanded.tell() > limit:
                    raise over_limit("The expanded body's size so far", expanded.tell(), "max_body_bytes", limit)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidRequestError(
            "The body is not whole, valid gzip. Compress it, or leave out `Content-Encoding`."
        ) from None
    return expanded.getvalue()
