"""`tokenyard export`."""

import os
from pathlib import Path

import rich_click as click

from tokenyard.cli.options import option, store_option
from tokenyard.cli.output import err
from tokenyard.errors import UnsupportedError
from tokenyard.formats import read_spec, write_tokenizer_json
from tokenyard.spec import Bpe, ClaudePieces
from tokenyard.store import Store


@click.command("export")
@click.argument("ref")
@option(
    "--output",
    required=True,
    type=click.Path(allow_dash=True),
    metavar="PATH",
    help="The file to write, a folder to write tokenizer.json in, or - for standard output.",
)
@store_option
def command(ref: str, output: str, store: Store) -> None:
    """Write a stored tokenizer as a tokenizer.json that Hugging Face's `tokenizers` loads with the same ids."""
    version = store.resolve(ref)
    spec = read_spec(version.read_source())
    if isinstance(spec.model, ClaudePieces):
        raise UnsupportedError(
            f"Cannot export {version.ref}: it only counts, because Claude's ids are not known. "
            f"Use `tokenyard count` or /count. Its own file is in {version.path}."
        )
    try:
        content = write_tokenizer_json(spec)
    except UnsupportedError as error:
        raise UnsupportedError(f"Cannot export {version.ref}: {error} It is in {version.path}.") from None

    if output == "-":
        click.echo(content, nl=False)
    else:
        path = Path(output)
        if path.is_dir() or output.endswith(os.sep):
            path /= "tokenizer.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        click.echo(f"Wrote {version.ref} to {path}")
    if isinstance(spec.model, Bpe) and spec.model.end_of_word:
        err.print(
            f"Only Tokenyard reads this file. Other libraries have no {spec.model.end_of_word} that is a symbol of "
            "its own, and will refuse it. Train without --end-of-word for a file that they load."
        )
