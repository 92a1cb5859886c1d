"""The texts that `count` and `compare` read, and what the two commands share."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
import rich_click as click
from msgspec import Struct
from rich.table import Table

from tokenyard.charsets import BinaryError, NotTextError, decode, decode_blocks
from tokenyard.cli.shared import option, out
from tokenyard.errors import InvalidRequestError
from tokenyard.settings import Settings

# The limits protect a server from its callers. Here the caller is the one who waits.
UNLIMITED = Settings(max_texts=sys.maxsize, max_compare_tokenizers=sys.maxsize, max_work_bytes=sys.maxsize)

files_argument = click.argument(
    "files", nargs=-1, type=click.Path(dir_okay=False, allow_dash=True), metavar="[FILE ...]"
)
json_option = option("--json", "as_json", is_flag=True, help="Print what the HTTP route would answer.")
output_tokens_option = option(
    "--output-tokens", type=click.IntRange(0), default=0, metavar="N", help="Tokens expected in each answer."
)


def read_texts(files: Sequence[str]) -> tuple[str | None, list[str] | None]:
    """A request's `text` for one file or standard input, and its `texts` for several."""
    if not files and sys.stdin.isatty():
        raise click.UsageError("Name a file, or pipe text in.")
    texts = [_read(name) for name in files or ["-"]]
    return (texts[0], None) if len(texts) == 1 else (None, texts)


def print_json(response: Struct) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(response), indent=2))


def print_table(table: Table) -> None:
    if not out.is_terminal:
        out.width = 10_000  # A pipe has no edge to fold a long name at.
    out.print(table)


def _read(name: str) -> str:
    data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    try:
        # Line ends stay as they are, since they are tokens too.
        with suppress(BinaryError):
            return "".join(decode_blocks([data]))
        return decode(data)  # A file that was asked for by name is counted if it is UTF-8 at all.
    except NotTextError as error:
        source = "Standard input" if name == "-" else name
        raise InvalidRequestError(f"{source} {error}. Convert it to UTF-8 with iconv.") from None
