"""A file's bytes as text, the same whichever way it was saved: gzip or not, any Unicode encoding, any line ending."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator

from tokenyard.errors import TrainingError

_BLOCK_BYTES = 1 << 18
_SAMPLE_BYTES = 8192
_GZIP_MAGIC = b"\x1f\x8b"
_MARKED_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_BOM = "\ufeff"
_NEVER_IN_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a\ufffd]")


class BinaryFileError(TrainingError):
    pass


def read_blocks(file: io.BufferedReader, name: str) -> Iterator[str]:
    """The file's text, a block at a time, with `\\n` for each line ending and no byte order marks."""
    try:
        yield from _decode(gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP_MAGIC else file, name)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TrainingError(f"{name} is a damaged or incomplete gzip file: {error}.") from None


def _decode(file: io.BufferedIOBase, name: str) -> Iterator[str]:
    data = file.read(_BLOCK_BYTES)
    encoding = _detect_encoding(data[:_SAMPLE_BYTES], name)
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    line, previous = 1, "\n"
    while True:
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(encoding).count("\n")
            raise TrainingError(
                f"{name} is not valid {encoding.upper()}: line {line} has the byte 0x{error.object[error.start]:02X} "
                f"({error.reason}). If it is in another encoding, convert it first: iconv -f WINDOWS-1252 -t UTF-8."
            ) from None
        # `cat` leaves the marks of all but its first file at the starts of lines.
        yield (previous + text).replace("\n" + _BOM, "\n")[1:]
        if not data:
            return
        line, previous = line + text.count("\n"), text[-1:] or previous
        data = file.read(_BLOCK_BYTES)


def _detect_encoding(sample: bytes, name: str) -> str:
    for encoding in _MARKED_ENCODINGS:
        if sample.startswith(_BOM.encode(encoding)):
            return encoding
    zeros = sample.count(0)
    if not zeros or (zeros < len(sample) / 4 and _reads_as_text(sample.replace(b"\0", b""), "utf-8")):
        return "utf-8"
    # UTF-16 without a mark would pass for UTF-8. Its zeros are the high bytes of spaces and Latin letters.
    encoding = "utf-16-le" if sample[1::2].count(0) > zeros / 2 else "utf-16-be"
    if zeros > len(sample) / 20 and _reads_as_text(sample, encoding):
        return encoding
    raise BinaryFileError(
        f"{name} is not text: it has NUL bytes. Give plain text or JSON Lines, gzipped or not. "
        "If it is UTF-16, it needs a byte order mark."
    )


def _reads_as_text(sample: bytes, encoding: str) -> bool:
    text = codecs.getincrementaldecoder(encoding)("replace").decode(sample)
    return (" " in text or "\n" in text) and not _NEVER_IN_TEXT.search(text)
