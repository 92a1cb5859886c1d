"""What can be learnt from a file that is inside a body. Nothing is ever fetched."""

import binascii
import io
import re
import struct

import imagesize  # type: ignore[import-untyped]

_DATA_URL = re.compile(r"data:([^,;]{0,200})[^,]{0,200};base64,")
_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8", b"GIF8", b"RIFF")  # The last is WebP.
_HEADER_CHARS = 1 << 12
_FROM_URL_SAFE = str.maketrans("-_", "+/")
_LARGEST_SIDE = 1_000_000


def split_data_url(url: str) -> tuple[str, str]:
    """The media type and the base64. Both are empty for any other URL."""
    header = _DATA_URL.match(url)
    return (header[1], url[header.end() :]) if header else ("", "")


def image_size(base64: str) -> tuple[int, int] | None:
    # The size is near the start, except in a JPEG that has a thumbnail or a colour profile before it.
    start = _decode(base64[:_HEADER_CHARS])
    if not start.startswith(_IMAGE_SIGNATURES):
        return None
    return _size_in(start) or _size_in(_decode(base64))


def text_in(media_type: str, base64: str) -> str | None:
    """The text of a plain-text file, or None for any other."""
    if not media_type.startswith("text/"):
        return None
    try:
        return _decode(base64).decode() or None
    except UnicodeDecodeError:
        return None


def _size_in(data: bytes) -> tuple[int, int] | None:
    try:
        # Always a stream: given a string, imagesize would open a file or fetch a URL.
        width, height = imagesize.get(io.BytesIO(data))
    except (ValueError, struct.error):
        return None
    return (width, height) if 0 < width <= _LARGEST_SIDE and 0 < height <= _LARGEST_SIDE else None


def _decode(base64: str) -> bytes:
    try:
        return binascii.a2b_base64(base64.translate(_FROM_URL_SAFE) + "==")
    except ValueError:
        return b""
