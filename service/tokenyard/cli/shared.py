"""What the commands share: options, the store, and how they speak."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import rich_click as click
from rich.console import Console
from rich.text import Text

from tokenyard.inputs import printable
from tokenyard.store import Store, Version

Command = TypeVar("Command", bound=Callable[..., Any])

# Results go to `out` and all else to `err`. Neither reads markup, since both print users' text.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def option(flag: str, *names: str, **attributes: Any) -> Callable[[Command], Command]:
    """`click.option`, with the flag's `TOKENYARD_*` variable."""
    variable = "TOKENYARD_" + flag.partition("/")[0].removeprefix("--").replace("-", "_").upper()
    return click.option(flag, *names, **{"envvar": variable, "show_envvar": True, "show_default": True, **attributes})


def store_option(command: Command) -> Command:
    """Adds `--store`, and passes the command a `Store` as `store`."""
    return option(
        "--store",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        callback=lambda _context, _option, path: Store(path),
        help="The folder of tokenizers. By default, one in your data directory.",
    )(command)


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
