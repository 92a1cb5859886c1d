"""How the commands speak."""

import msgspec
import rich_click as click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tokenyard.inputs import printable
from tokenyard.store import Version

# Results go to `out` and all else to `err`. Neither reads markup, since both print users' text.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value), indent=2))


def print_table(table: Table) -> None:
    if not out.is_terminal:
        out.width = 10_000  # A pipe has no edge to fold a long name at.
    out.print(table)


def report_added(version: Version, is_new: bool) -> None:
    manifest = version.manifest
    facts = f"{manifest.algorithm}, {manifest.vocab_size:,} tokens, sha256:{manifest.digest[:12]}"
    click.echo(f"Added {version.ref} ({facts})" if is_new else f"{version.ref} is up to date ({facts})")


def report_error(error: Exception) -> None:
    message = str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{printable(str(error.filename))}: {error.strerror}."
    err.print(Text.assemble(("Error: ", "bold red"), _printable_lines(message)))


def report_warning(message: str) -> None:
    err.print(Text.assemble(("Warning: ", "bold yellow"), _printable_lines(message)))


def _printable_lines(message: str) -> str:
    """A message can quote the name of a file, which can hold a terminal's escape codes."""
    return "\n".join(map(printable, message.split("\n")))
