"""What the commands that read users' files share: their options, and how they print."""

import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
import rich_click as click
from msgspec import Struct
from rich.table import Table

from tokenyard.charsets import UnknownCharsetError, charset_named
from tokenyard.cli.shared import option, out
from tokenyard.inputs import InputFile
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
field_option = option("--field", metavar="KEY", help="The key or column of the text, in JSON Lines, CSV or Parquet.")


def _charset(_context: click.Context, _option: click.Parameter, label: str | None) -> str | None:
    try:
        return None if label is None else charset_named(label)
    except UnknownCharsetError as error:
        raise click.BadParameter(str(error)) from None


encoding_option = option(
    "--encoding", "charset", metavar="NAME", callback=_charset, help="Of files that are not Unicode, such as cp1252."
)


def read_texts(files: Sequence[str], charset: str | None = None) -> tuple[str | None, list[str] | None]:
    """A request's `text` for one file or standard input, and its `texts` for several."""
    if not files and sys.stdin.isatty():
        raise click.UsageError("Name a file, or pipe text in.")
    texts = ["".join(InputFile(Path(name), charset).text(allow_nul=True)) for name in files or ["-"]]
    return (texts[0], None) if len(texts) == 1 else (None, texts)


def print_json(response: Struct) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(response), indent=2))


def print_table(table: Table) -> None:
    if not out.is_terminal:
        out.width = 10_000  # A pipe has no edge to fold a long name at.
    out.print(table)
