"""The keys and values at the start of a GGUF file. The tensors after them are never read."""

import io
import struct
from collections.abc import Iterator
from typing import IO, Any, TypeVar

import msgspec

from tokenyard.errors import ArtifactError, UnsupportedError
from tokenyard.formats.content import DOWNLOAD_AGAIN
from tokenyard.spec import MAX_VOCAB_SIZE

T = TypeVar("T")

_MAGIC = b"GGUF"
_VERSIONS = (2, 3)
_STRING, _ARRAY = 8, 9
_NUMBER_CODES = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
# Real files have under a hundred keys, in under 20 MB. The bounds keep a damaged length from reading the tensors.
_MAX_KEYS = 1 << 16
_MAX_BYTES = 1 << 27
# llama.cpp treats some tokens differently by the model's name and architecture, so those belong to its tokenizer.
_TOKENIZER_KEYS = ("tokenizer.ggml.", "tokenizer.chat_template", "general.name", "general.architecture")


class _Reader:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.consumed = bytearray()

    def entries(self) -> Iterator[tuple[str, Any, slice]]:
        """Each key and value, and where the two are in `consumed`."""
        self._take(len(_MAGIC))
        version = self._number("I")
        if version not in _VERSIONS:
            kind = "big-endian GGUF" if version and not version & 0xFFFF else f"GGUF version {version}"
            raise UnsupportedError(f"it is {kind}. Only little-endian files of versions 2 and 3 are supported.")
        _tensor_count, key_count = self._number("Q"), self._number("Q")
        if key_count > _MAX_KEYS:
            raise _damaged(f"it claims {key_count} keys")
        for _ in range(key_count):
            start = len(self.consumed)
            key, value = self._string().decode(errors="replace"), self._value()
            yield key, value, slice(start, len(self.consumed))

    def _value(self) -> Any:
        kind = self._number("I")
        if kind != _ARRAY:
            return self._string() if kind == _STRING else self._number(_number_code(kind))
        kind, length = self._number("I"), self._number("Q")
        if length > MAX_VOCAB_SIZE:
            raise _damaged(f"it claims a list of {length} items")
        if kind == _STRING:
            return [self._string() for _ in range(length)]
        layout = struct.Struct(f"<{length}{_number_code(kind)}")
        data = self._take(layout.size)
        return data if _number_code(kind) in "Bb" else layout.unpack(data)

    def _string(self) -> bytes:
        return self._take(int.from_bytes(self._take(8), "little"))

    def _number(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self._take(struct.calcsize(f"<{code}")))[0]

    def _take(self, size: int) -> bytes:
        if len(self.consumed) + size > _MAX_BYTES:
            raise _damaged(f"its metadata claims over {_MAX_BYTES >> 20} MiB")
        data = self._file.read(size)
        if len(data) < size:
            raise _damaged("it ends inside its metadata")
        self.consumed += data
        return data


def _number_code(kind: int) -> str:
    if kind not in _NUMBER_CODES:
        raise _damaged(f"it has a value of the unknown type {kind}")
    return _NUMBER_CODES[kind]


def _damaged(cause: str) -> ArtifactError:
    return ArtifactError(f"it starts as a GGUF file, but {cause}, so it is truncated or damaged. {DOWNLOAD_AGAIN}")


def is_gguf(data: bytes) -> bool:
    """A `vocab.txt` could start with the same letters, but not with the control codes of a version after them."""
    return data.startswith(_MAGIC) and data[len(_MAGIC) : len(_MAGIC) + 1] < b"\t"


def extract_tokenizer(file: IO[bytes]) -> bytes:
    """A GGUF file that holds only this one's tokenizer and chat templates.

    Its keys are sorted, so that every quantization of a model gives the same bytes.
    """
    reader = _Reader(file)
    kept = {key: span for key, _, span in reader.entries() if key.startswith(_TOKENIZER_KEYS)}
    header = _MAGIC + struct.pack("<IQQ", _VERSIONS[-1], 0, len(kept))
    return header + b"".join(reader.consumed[kept[key]] for key in sorted(kept))


class Metadata:
    def __init__(self, data: bytes) -> None:
        self._values = {key: value for key, value, _ in _Reader(io.BytesIO(data)).entries()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def get(self, key: str, shape: type[T], default: T) -> T:
        try:
            return msgspec.convert(self._values[key], shape, builtin_types=[bytes]) if key in self._values else default
        except msgspec.ValidationError as error:
            raise ArtifactError(f"its {key!r} is not as expected: {error}. Convert the model again.") from None

    def text(self, key: str) -> str:
        return _decoded(key, [self.get(key, bytes, b"")])[0]

    def texts(self, key: str) -> list[str]:
        return _decoded(key, self.get(key, list[bytes], []))


def _decoded(key: str, strings: list[bytes]) -> list[str]:
    try:
        return [string.decode() for string in strings]
    except UnicodeDecodeError:
        raise _damaged(f"its {key!r} is not UTF-8") from None
