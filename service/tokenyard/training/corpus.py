"""Files, folders and standard input as one stream of passages. No more than a block or a record is held at a time."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from tokenyard.charsets import BOM
from tokenyard.inputs import JSON_LINES_SUFFIXES, InputError, InputFile, WrongKindError, list_files, read_batches
from tokenyard.training.progress import Progress

MIN_PASSAGE_CHARS = 256
MAX_PASSAGE_CHARS = 1 << 16

# Blank lines and indentation stay with the line break before them, since they may share a token.
_LINE_START = re.compile(r"\n(?=\S)")


class Corpus:
    def __init__(self, paths: Sequence[Path], field: str | None = None, charset: str | None = None) -> None:
        """With `field`, every file holds records, and that is the key or column of their text."""
        self.field = field
        self.skipped: list[Path] = []
        """The files of another kind, such as binary ones, that were met in folders."""
        self._listing = list_files(paths, charset)
        for file in self._listing.files:
            if field is None and file.suffix in JSON_LINES_SUFFIXES:
                raise InputError(f"{file.name} is JSON Lines. Say which key holds the text, such as --field text.")

    def passages(self, progress: Progress) -> Iterator[str]:
        done, total = 0, self._listing.size
        for file in self._listing.files:
            shown = 0
            try:
                for passage in self._passages_of(file):
                    yield passage
                    if file.position != shown:
                        shown = file.position
                        progress("Counting words", done + shown if total else 0, total)
            except WrongKindError:
                if file.named:
                    raise
                self.skipped.append(file.path)
            done += file.size or 0

    def _passages_of(self, file: InputFile) -> Iterator[str]:
        if self.field is None:
            yield from _cut(_with_lf(file.text()), MIN_PASSAGE_CHARS)
            return
        for batch in read_batches(file, self.field):
            for _, text in batch.texts(self.field):
                yield from _cut([text or ""], MAX_PASSAGE_CHARS // 2)


def _with_lf(blocks: Iterable[str]) -> Iterator[str]:
    """The text with LF for each line ending, and no byte order marks."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    previous = "\n"
    for text in map(newlines.decode, blocks):
        # `cat` leaves the marks of all but its first file at the starts of lines.
        yield (previous + text).replace("\n" + BOM, "\n")[1:]
        previous = text[-1:] or previous
    yield newlines.decode("", final=True)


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
