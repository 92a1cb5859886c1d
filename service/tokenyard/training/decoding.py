"""A file's bytes as text, the same whichever way it was saved: gzip or not, any Unicode encoding, any line ending."""

import gzip
import io
import zlib
from collections.abc import Iterator
from functools import partial

from tokenyard.charsets import BOM, BinaryError, NotTextError, decode_blocks
from tokenyard.errors import TrainingError

_BLOCK_BYTES = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b"


class BinaryFileError(TrainingError):
    pass


def read_blocks(file: io.BufferedReader, name: str) -> Iterator[str]:
    """The file's text, a block at a time, with `\\n` for each line ending and no byte order marks."""
    try:
        yield from _decode(gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP_MAGIC else file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TrainingError(f"{name} is a damaged or incomplete gzip file: {error}.") from None
    except BinaryError as error:
        raise BinaryFileError(
            f"{name} {error}. Give plain text or JSON Lines, gzipped or not. "
            "If it is UTF-16, it needs a byte order mark."
        ) from None
    except NotTextError as error:
        raise TrainingError(
            f"{name} {error}. If it is in another encoding, convert it first: iconv -f WINDOWS-1252 -t UTF-8."
        ) from None


def _decode(file: io.BufferedIOBase) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    previous = "\n"
    for text in map(newlines.decode, decode_blocks(iter(partial(file.read, _BLOCK_BYTES), b""))):
        # `cat` leaves the marks of all but its first file at the starts of lines.
        yield (previous + text).replace("\n" + BOM, "\n")[1:]
        previous = text[-1:] or previous
    yield newlines.decode("", final=True)
