"""What the commands that read users' files share: their options, and how they print."""

import sys

import msgspec
import rich_click as click
from rich.table import Table

from tokenyard.charsets import UnknownCharsetError, charset_named
from tokenyard.cli.shared import option, out
from tokenyard.settings import Settings

# The limits protect a server from its callers. Here the caller is the one who waits.
UNLIMITED = Settings(max_texts=sys.maxsize, max_compare_tokenizers=sys.maxsize, max_work_bytes=sys.maxsize)

json_option = option("--json", "as_json", is_flag=True, help="Print JSON, with the HTTP route's fields.")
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


def print_json(response: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(response), indent=2))


def print_table(table: Table) -> None:
    if not out.is_terminal:
        out.width = 10_000  # A pipe has no edge to fold a long name at.
    out.print(table)
