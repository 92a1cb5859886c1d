"""A file that holds one pickled object, whose arrays are used where they lie.

    checksum of the rest | key | number of parts | each part's size | the pickle | an array | an array | ...

Each part starts at a multiple of 64 bytes, the size of a line in the processor's cache.
"""

import mmap
import os
import pickle
import stat
import struct
from pathlib import Path
from typing import Any

from tokenyard.kernel.core.mapping import LeasedMapping
from tokenyard.kernel.core.saving import checksum

_HEADER = struct.Struct("<Q32sQ")
_CHECKSUM_SIZE = 8
_ALIGNMENT = 64


class UnusableFileError(Exception):
    """It is damaged, made for another key, or not to be trusted."""


def pack(value: object, key: bytes) -> bytearray:
    arrays: list[pickle.PickleBuffer] = []
    parts = [memoryview(pickle.dumps(value, 5, buffer_callback=arrays.append)), *(array.raw() for array in arrays)]
    content = bytearray(_HEADER.pack(0, key, len(parts)) + struct.pack(f"<{len(parts)}Q", *map(len, parts)))
    for part in parts:
        content += bytes(-len(content) % _ALIGNMENT)
        content += part
    struct.pack_into("<Q", content, 0, checksum(memoryview(content)[_CHECKSUM_SIZE:]))
    return content


def unpack(content: memoryview, key: bytes) -> Any:
    expected, made_for, count = _HEADER.unpack_from(content)
    if made_for != key or checksum(content[_CHECKSUM_SIZE:]) != expected:
        raise UnusableFileError
    parts, end = [], _HEADER.size + 8 * count
    for size in struct.unpack_from(f"<{count}Q", content, _HEADER.size):
        start = end + -end % _ALIGNMENT
        end = start + size
        parts.append(content[start:end])
    try:
        return pickle.loads(parts[0], buffers=parts[1:])
    except Exception as error:  # A library that the key does not cover may have changed, and could raise anything.
        raise UnusableFileError from error


def open_unchanging(path: Path) -> memoryview:
    """The file's bytes, which stay as they are whatever this user then does to the file."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        # Whoever can write a pickle can run code, so it is trusted as far as the program's own files are.
        is_trusted = is_ours(status) and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
        if not (stat.S_ISREG(status.st_mode) and is_trusted):
            raise UnusableFileError
        content = _mapped(path, descriptor) or _copied(descriptor, status.st_size)
    finally:
        os.close(descriptor)
    if len(content) < _HEADER.size:
        raise UnusableFileError
    return content


def is_ours(status: os.stat_result) -> bool:
    return status.st_uid in (os.geteuid(), 0)


def _mapped(path: Path, descriptor: int) -> memoryview | None:
    try:
        return memoryview(LeasedMapping(descriptor))
    except OSError:
        if os.access(path, os.W_OK) or not os.fstat(descriptor).st_size:
            return None
        return memoryview(mmap.mmap(descriptor, 0, prot=mmap.PROT_READ))


def _copied(descriptor: int, size: int) -> memoryview:
    copy = mmap.mmap(-1, size + 1, mmap.MAP_PRIVATE)  # It starts at a page's start, which `bytes` would not.
    return memoryview(copy)[: os.readv(descriptor, [copy])]
