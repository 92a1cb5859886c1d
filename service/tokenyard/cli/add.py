"""`tokenyard add`"""

import re
from pathlib import Path

import rich_click as click

from tokenyard.cli.options import option, store_option
from tokenyard.cli.output import report_added, report_warning
from tokenyard.formats import PATTERNS, Source, collect_files, read_as_folder
from tokenyard.store import Store, check_name
from tokenyard.store.catalogue import pattern_warning, with_known_options


def _parse_special(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, int]:
    special_tokens: dict[str, int] = {}
    for value in values:
        match = re.fullmatch(r"([^\ud800-\udfff]+)=([0-9]{1,9})", value)
        if not match:
            raise click.BadParameter(f"{value!r} is not TOKEN=ID, as in '<|endoftext|>=100257'.")
        if special_tokens.setdefault(match[1], int(match[2])) != int(match[2]):
            raise click.BadParameter(f"{match[1]!r} is given two ids.")
    return special_tokens


@click.command("add")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@option("--name", required=True, metavar="NAME", help="What to call it. Under a name in use, it is the next version.")
@option(
    "--pattern",
    metavar="NAME|REGEX",
    help=f"How a .tiktoken file splits text: {', '.join(PATTERNS)} or a regular expression. Known files need none.",
)
@option("--special", multiple=True, metavar="TOKEN=ID", callback=_parse_special, help="A special token. Repeatable.")
@store_option
def command(path: Path, name: str, pattern: str | None, special: dict[str, int], store: Store) -> None:
    """Store a tokenizer from a file or a model's folder.

    PATH is a tokenizer.json, a GGUF model, a tekken.json, a .tiktoken file, a SentencePiece .model, a vocab.txt, a
    vocab.json with its merges.txt beside it, or a folder that holds one of these. The content tells the format.

    A file gives the ids of the library that made it. A folder gives those of transformers' AutoTokenizer.
    """
    check_name(name)
    given = Source(collect_files(path), pattern, special)
    if warning := pattern_warning(given, name):
        report_warning(warning)
    source = with_known_options(given, name)
    if path.is_dir():
        source = read_as_folder(source)
    # Only the last part of the path, since the server shows this to its callers.
    origin = "file:" + path.resolve().name.encode(errors="replace").decode()
    report_added(*store.add(name, source, origin=origin, warn=report_warning))
