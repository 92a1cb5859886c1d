"""JSON Lines, and JSON as it is written for people: an array of records, or objects that span lines."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from tokenyard.charsets import BOM
from tokenyard.inputs.file import InputError, InputFile, peek
from tokenyard.inputs.records import Batch, JsonLines, in_batches, with_lf, without_surrogates

_SPACE = re.compile(r"[ \t\n\ufeff]*")


def json_batches(file: InputFile, blocks: Iterator[bytes], charset: str) -> Iterator[Batch]:
    if charset != "utf-8":
        blocks = (text.encode() for text in file.decode(blocks, charset))
    first, blocks = peek(_whole_lines(blocks))
    if _spans_lines(with_lf(first)):
        yield from in_batches(file.name, "line", _values(file.name, file.decode(map(with_lf, blocks), "utf-8")))
        return
    # Resolved, since a name such as /dev/stdin means another file to another process.
    path = file.path.resolve()
    is_stored = file.can_seek and charset == "utf-8" and path.is_file()
    line, offset = 1, 0
    for block in blocks:
        yield JsonLines(file.name, len(block), "line", line, block, (path, offset) if is_stored else None)
        line += with_lf(block).count(b"\n")
        offset += len(block)


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks that end where a line does."""
    unfinished: list[bytes] = []
    for block in blocks:
        # A CR at the very end may be half of a CRLF.
        if end := block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1:
            yield b"".join([*unfinished, memoryview(block)[:end]])
            unfinished.clear()
        unfinished.append(block[end:])
    yield b"".join(unfinished)


def _spans_lines(start: bytes) -> bool:
    line = start.removeprefix(BOM.encode()).lstrip().partition(b"\n")[0]
    try:
        return line.startswith(b"[") or not isinstance(json.loads(line or b"{}"), dict)
    except json.JSONDecodeError as error:
        return error.pos == len(error.doc)  # Sound as far as it goes.
    except (ValueError, RecursionError):
        return False


def _values(name: str, blocks: Iterator[str]) -> Iterator[tuple[int, Any, int]]:
    """The line, value and size of each JSON value, or of each member if they are in an array."""
    reader = _Reader(name, blocks)
    while reader.next_char():
        if not reader.take("["):
            yield reader.value()
        elif not reader.take("]"):
            yield reader.value()
            while reader.take(","):
                yield reader.value()
            if not reader.take("]"):
                raise InputError(f"{name}, line {reader.line} is not JSON (expecting ',' or ']').")


class _Reader:
    """Steps through JSON text, and holds little more than one value of it."""

    def __init__(self, name: str, blocks: Iterator[str]) -> None:
        self.line = 1
        self._name, self._blocks = name, blocks
        self._text, self._at = "", 0
        self._decoder = json.JSONDecoder()

    def next_char(self) -> str:
        """After any white space. Empty at the end."""
        while True:
            if space := _SPACE.match(self._text, self._at):
                self._advance(space.end())
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, char: str) -> bool:
        found = self.next_char() == char
        self._at += found
        return found

    def value(self) -> tuple[int, Any, int]:
        self.next_char()
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
                value = without_surrogates(value, self._text[self._at : end])
            except json.JSONDecodeError as error:
                # Blocks end with lines, and no JSON token spans two, so only a fault at the very end can be mended.
                if error.pos == len(self._text) and self._read_more():
                    continue
                line = self.line + self._text.count("\n", self._at, error.pos)
                cause = f"{error.msg} at line {line}, column {error.colno}"
            except (ValueError, RecursionError) as error:
                cause = str(error)
            else:
                found = self.line, value, end - self._at
                self._advance(end)
                return found
            raise InputError(f"{self._name}, line {self.line} is not JSON ({cause}).")

    def _advance(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """Doubles what is held, so that a large value is not parsed again for every block."""
        held, added, size = self._text[self._at :], [], 0
        for block in self._blocks:
            added.append(block)
            size += len(block)
            if size > len(held):
                break
        if size:
            self._text, self._at = "".join([held, *added]), 0
        return size > 0
