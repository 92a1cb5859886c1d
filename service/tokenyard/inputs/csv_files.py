"""One column of a CSV or TSV file, as spreadsheets save them: any usual delimiter, titles above, and empty rows."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from tokenyard.charsets import BOM
from tokenyard.inputs.file import InputError
from tokenyard.inputs.records import no_such_column

_DELIMITERS = ",\t;|"
_NO_DELIMITER = "\x1f"
_HEADER_WITHIN_LINES = 50
_MAX_CELL_CHARS = 1 << 27  # A quote that is never closed would otherwise take in the whole file.


@dataclass
class _Header:
    cells: list[str]
    delimiter: str
    last_line: int

    @property
    def is_spaced(self) -> bool:
        """Whether a space follows each delimiter, as in a file that was typed."""
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])

    def is_repeated_by(self, row: list[str]) -> bool:
        """As in files that were joined. A single cell could as well be data."""
        return len(row) > 1 and row[1:] == self.cells[1:] and _plain(row[0].lstrip(BOM)) == _plain(self.cells[0])

    def columns_named(self, field: str) -> list[int]:
        exact = [index for index, cell in enumerate(self.cells) if cell == field]
        return exact or [index for index, cell in enumerate(self.cells) if _plain(cell) == _plain(field)]


def csv_rows(name: str, blocks: Iterable[str], field: str) -> Iterator[tuple[int, Any, int]]:
    """Each row's first line, `{field: cell}` and size. An empty cell is a null."""
    csv.field_size_limit(_MAX_CELL_CHARS)
    lines = _lines(blocks)
    top = list(islice(lines, _HEADER_WITHIN_LINES))
    if not any(map(str.strip, top)):
        return
    header = _find_header(name, top, field)
    column, *others = header.columns_named(field)
    if others:
        raise InputError(f"{name} has {len(others) + 1} columns named {field!r}. Rename all but one.")

    width = len(header.cells)
    # With one column, a spreadsheet that separates by semicolons has no reason to quote commas.
    delimiter = header.delimiter if width > 1 else _NO_DELIMITER
    body = chain(top[header.last_line :], lines)
    rows = csv.reader(body, delimiter=delimiter, skipinitialspace=header.is_spaced, strict=True)
    line = header.last_line + 1
    try:
        for row in rows:
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"{name}, line {line} has {len(row)} cells, and the header has {width}. "
                    f"Put a cell that holds {delimiter!r} in double quotes."
                )
            if any(map(str.strip, row)) and not header.is_repeated_by(row):
                cell = row[column] if column < len(row) else ""
                yield line, {field: cell or None}, len(cell)
            line = header.last_line + rows.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line} is not CSV ({error}). "
            "A cell that starts with a double quote must end with one, and have those inside it doubled."
        ) from None


def _find_header(name: str, top: list[str], field: str) -> _Header:
    """The first row that names the column, under the delimiter that gives it the most cells."""
    rows = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(top, delimiter=delimiter)
        with suppress(csv.Error):
            rows += [_Header(cells, delimiter, reader.line_num) for cells in reader]
    rows.sort(key=lambda row: (row.last_line, -len(row.cells)))
    if header := next((row for row in rows if row.columns_named(field)), None):
        return header
    raise no_such_column(
        name, field, next((row.cells for row in rows if sum(map(bool, row.cells)) > 1), [top[0].strip()])
    )


def _plain(cell: str) -> str:
    return cell.strip().strip('"').casefold()


def _lines(blocks: Iterable[str]) -> Iterator[str]:
    """With their endings, which belong to a cell if they are inside its quotes."""
    unfinished: list[str] = []
    for block in blocks:
        # A CR at the very end may be half of a CRLF.
        if end := block.rfind("\n") + 1 or block.rfind("\r", 0, -1) + 1:
            yield from io.StringIO("".join([*unfinished, block[:end]]), newline="")
            unfinished.clear()
        unfinished.append(block[end:])
    yield from io.StringIO("".join(unfinished), newline="")
