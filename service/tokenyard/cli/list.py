"""`tokenyard list`"""

import msgspec
import rich_click as click
from rich.table import Column, Table

from tokenyard.cli.options import option, store_option
from tokenyard.cli.output import err, print_json, print_table
from tokenyard.inputs import printable
from tokenyard.store import Loaded, Registry, Store


@click.command("list")
@option("--json", "as_json", is_flag=True, help="Print JSON.")
@store_option
def command(as_json: bool, store: Store) -> None:
    """List the store's tokenizers."""
    registry = Registry(store)
    if as_json:
        print_json({"tokenizers": [_row(each, registry) for each in registry]})
    elif not registry.latest:
        err.print(f"The store {store.path} is empty. Get a tokenizer with `tokenyard pull gpt2`.")
    else:
        print_table(_table(registry))


def _row(loaded: Loaded, registry: Registry) -> dict[str, object]:
    names = {"tokenizer": loaded.ref, "name": loaded.name, "version": loaded.version.number}
    return {**names, "aliases": registry.aliases_of(loaded), **msgspec.to_builtins(loaded.manifest)}


def _table(registry: Registry) -> Table:
    whole = [Column(header, no_wrap=True) for header in ("Tokenizer", "Algorithm", "Tokens", "Digest")]
    whole[2].justify = "right"
    table = Table(*whole, Column("Source", overflow="ellipsis"), box=None, pad_edge=False)
    for loaded in registry:
        manifest, aliases = loaded.manifest, registry.aliases_of(loaded)
        name = f"{loaded.ref} ({', '.join(aliases)})" if aliases else loaded.ref
        table.add_row(
            name, manifest.algorithm, f"{manifest.vocab_size:,}", manifest.digest[:12], printable(manifest.source)
        )
    return table
