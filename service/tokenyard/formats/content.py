"""Opens a file's content the same way for every format, and names what is wrong with one that is no tokenizer."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from tokenyard.charsets import NotTextError, decode, marked_charset
from tokenyard.errors import ArtifactError

T = TypeVar("T")

DOWNLOAD_AGAIN = "Download it again."
_STRING_OR_NOT_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
_IMPOSTORS = {
    rb"\s*\Z": f"it is empty. {DOWNLOAD_AGAIN}",
    rb"version https://git-lfs": "it is a Git LFS pointer, not the file itself. Run `git lfs pull`, or download it.",
    rb"(?i)\s*<(!doctype html|html|head|body|\?xml)": (
        "it is an HTML or XML page, probably an error or sign-in page saved in its place. Download the raw file."
    ),
    rb"\x1f\x8b|PK\x03\x04": "it is a compressed archive. Unpack it first.",
}


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Puts the file's name on whatever is wrong with it."""
    try:
        yield
    except ArtifactError as error:
        raise type(error)(f"{name}: {error}") from None


def plain_content(data: bytes) -> bytes:
    """The content without a byte-order mark, and as UTF-8 if the mark named another charset."""
    if marked_charset(data):
        try:
            data = decode(data).encode()
        except NotTextError as error:
            raise ArtifactError(f"it {error}, so it is damaged or truncated. {DOWNLOAD_AGAIN}") from None
    for opening, cause in _IMPOSTORS.items():
        if re.match(opening, data):
            raise ArtifactError(cause)
    return data


def read_text(data: bytes) -> str:
    try:
        return data.decode().replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise ArtifactError(
            f"byte {error.start} is not UTF-8, so it is truncated, in another encoding or not a tokenizer. "
            "Use the publisher's file."
        ) from None


def read_lines(data: bytes) -> list[str]:
    """Without the blank lines at the end. A vocabulary's tokens may hold what `splitlines` would break at."""
    text = read_text(data)
    return (text if "\n" in text else text.replace("\r", "\n")).rstrip("\n").split("\n")


def read_json(data: bytes | msgspec.Raw, shape: type[T], where: str = "its content") -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.ValidationError as error:
        raise ArtifactError(f"{where} is not as expected: {error}. Use the publisher's file.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ArtifactError(f"it is truncated or damaged ({error}). Correct it, or download it again.") from None


def read_settings(data: bytes, shape: type[T]) -> T:
    """JSON as `transformers` saves it, where NaN and Infinity can stand for a number. We read those as null."""
    data = plain_content(data)
    if b"NaN" in data or b"Infinity" in data:
        data = _STRING_OR_NOT_FINITE.sub(lambda found: found[1] or b"null", data)
    return read_json(data, shape)
