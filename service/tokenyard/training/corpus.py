"""Files, folders and standard input as one stream of passages. No more than a block or a record is held at a time."""

import io
import json
import os
import re
import reprlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import cast

from tokenyard.errors import TrainingError
from tokenyard.training.decoding import BinaryFileError, read_blocks
from tokenyard.training.progress import Progress

STANDARD_INPUT = Path("-")
MIN_PASSAGE_CHARS = 256
MAX_PASSAGE_CHARS = 1 << 16

# Blank lines and indentation stay with the line break before them, since they may share a token.
_LINE_START = re.compile(r"\n(?=\S)")
_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")


class Corpus:
    def __init__(self, paths: Sequence[Path], field: str | None = None) -> None:
        """With `field`, every file is JSON Lines and that is the key of its text."""
        self.field = field
        self.skipped: list[Path] = []
        """The binary files that were met in folders."""
        self._named = set(paths)
        self._files = [file for path in paths for file in _files_in(path)]
        for file in self._files:
            if field is None and file.name.lower().removesuffix(".gz").endswith(_JSON_LINES_SUFFIXES):
                raise TrainingError(f"{file} is JSON Lines. Say which key holds the text, such as --field text.")

    def passages(self, progress: Progress) -> Iterator[str]:
        for name, blocks in self._texts(progress):
            if self.field is None:
                yield from _cut(blocks, MIN_PASSAGE_CHARS)
            else:
                for text in _records(blocks, name, self.field):
                    yield from _cut([text], MAX_PASSAGE_CHARS // 2)

    def _texts(self, progress: Progress) -> Iterator[tuple[str, Iterator[str]]]:
        sizes = [file.stat().st_size if file != STANDARD_INPUT and file.is_file() else None for file in self._files]
        total = None if None in sizes else sum(filter(None, sizes))

        def read(path: Path, name: str, done: int) -> Iterator[str]:
            with _open(path) as file:
                try:
                    for block in read_blocks(file, name):
                        yield block
                        progress("Counting words", done + file.tell() if total else 0, total)
                except BinaryFileError:
                    if path in self._named:
                        raise
                    self.skipped.append(path)

        done = 0
        for path, size in zip(self._files, sizes, strict=True):
            name = "Standard input" if path == STANDARD_INPUT else str(path)
            yield name, read(path, name, done)
            done += size or 0


def _files_in(path: Path) -> list[Path]:
    """A folder's files at any depth, but for hidden ones, in an order that is the same on every machine."""
    if path == STANDARD_INPUT or not path.is_dir():
        return [path]
    files = []
    for folder, folders, names in os.walk(path, onerror=_raise):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(filter(Path.is_file, files), key=lambda file: file.parts)


def _raise(error: OSError) -> None:
    raise error


def _open(path: Path) -> AbstractContextManager[io.BufferedReader]:
    return nullcontext(cast(io.BufferedReader, sys.stdin.buffer)) if path == STANDARD_INPUT else path.open("rb")


def _cut(blocks: Iterable[str], min_chars: int) -> Iterator[str]:
    """Passages of `min_chars` or more. Where the blocks end has no bearing on where the passages do."""
    text, start = "", 0
    for block in chain(blocks, [None]):
        text, start = text[start:] + (block or ""), 0
        while len(text) - start > (0 if block is None else MAX_PASSAGE_CHARS):
            end = _passage_end(text, start + min_chars, start + MAX_PASSAGE_CHARS)
            yield text[start:end]
            start = end


def _passage_end(text: str, earliest: int, latest: int) -> int:
    if line_start := _LINE_START.search(text, earliest, latest):
        return line_start.end()
    if len(text) <= latest:
        return len(text)
    space = text.rfind(" ", earliest, latest)
    return space if space >= 0 else latest


def _records(blocks: Iterable[str], name: str, field: str) -> Iterator[str]:
    for number, line in enumerate(_lines(blocks), 1):
        if line.strip():
            yield _text_of(line, field, where=f"{name}, line {number}")


def _lines(blocks: Iterable[str]) -> Iterator[str]:
    unfinished: list[str] = []
    for block in blocks:
        *finished, rest = block.split("\n")
        for line in finished:
            yield "".join([*unfinished, line])
            unfinished.clear()
        unfinished.append(rest)
    yield "".join(unfinished)


def _text_of(line: str, field: str, where: str) -> str:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
        raise TrainingError(f"{where} is not JSON ({cause}). With --field, each line is one JSON object.") from None
    if not isinstance(record, dict):
        raise TrainingError(f"{where} is not a JSON object. With --field, each line is one.")
    if field not in record:
        raise TrainingError(f"{where} has no key {field!r}. Its keys are {reprlib.repr(list(record))}.")
    text = record[field]
    if not isinstance(text, str | None):
        raise TrainingError(f"{where} has {reprlib.repr(text)} under {field!r}, which is not a string.")
    return text or ""
