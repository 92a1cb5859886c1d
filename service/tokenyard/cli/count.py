"""`tokenyard count`"""

from typing import TYPE_CHECKING

import rich_click as click
from rich.table import Column, Table

from tokenyard.cli.inputs import (
    UNLIMITED,
    files_argument,
    json_option,
    output_tokens_option,
    print_json,
    print_table,
    read_texts,
)
from tokenyard.cli.shared import err, option, store_option
from tokenyard.store import Store
from tokenyard.tokenizer import SpecialTokens

if TYPE_CHECKING:
    from tokenyard.operations.count import CountResponse, TextCount


@click.command("count")
@files_argument
@option("--tokenizer", metavar="REF", help="A tokenizer in the store. With no --model either, the default one.")
@option("--model", metavar="NAME", help="A model, such as gpt-4o, which adds the cost.")
@output_tokens_option
@option("--cached-tokens", type=click.IntRange(0), default=0, metavar="N", help="Tokens of each file that are cached.")
@option("--add-special-tokens/--no-add-special-tokens", default=True, help="Count wrapping tokens, such as [CLS].")
@option(
    "--special-tokens",
    type=click.Choice(["text", "parse", "reject"]),
    default="text",
    help="What a special token in the text means.",
)
@option("--require-exact", is_flag=True, help="Fail rather than estimate.")
@json_option
@store_option
def command(
    files: tuple[str, ...],
    tokenizer: str | None,
    model: str | None,
    output_tokens: int,
    cached_tokens: int,
    add_special_tokens: bool,
    special_tokens: SpecialTokens,
    require_exact: bool,
    as_json: bool,
    store: Store,
) -> None:
    """Count the tokens in files or standard input, and price them."""
    from tokenyard.operations.context import Context
    from tokenyard.operations.count import CountRequest, count

    if tokenizer and model:
        raise click.UsageError("Give --tokenizer or --model, not both.")
    if (output_tokens or cached_tokens) and not model:
        raise click.UsageError("--output-tokens and --cached-tokens are for pricing. Give a --model.")
    text, texts = read_texts(files)
    request = CountRequest(
        text=text,
        texts=texts,
        tokenizer=tokenizer,
        model=model,
        output_tokens=output_tokens,
        cached_tokens=cached_tokens,
        add_special_tokens=add_special_tokens,
        special_tokens=special_tokens,
        require_exact=require_exact,
    )
    response = count(request, Context.open(store, UNLIMITED))
    if as_json:
        print_json(response)
        return
    print_table(_table(files or ("-",), response))
    if response.note:
        err.print(f"~ {response.note}")


def _table(files: tuple[str, ...], response: "CountResponse") -> Table:
    priced = response.model is not None
    headings = [f"Tokens ({response.tokenizer})", *(("Cost (USD)", "Fits") if priced else ())]
    columns = (Column(heading, justify="right", no_wrap=True) for heading in headings)
    table = Table(Column("File", overflow="fold"), *columns, box=None, pad_edge=False)

    def add_row(name: str, result: "CountResponse | TextCount") -> None:
        cells = [f"{'' if response.exact else '~'}{result.count}"]
        if priced:
            fits = "unknown" if result.fits is None else "yes" if result.fits else "no"
            cells += [result.cost.total if result.cost else "unknown", fits]
        table.add_row(click.format_filename(name), *cells)

    if response.results is None:
        add_row(files[0], response)
    else:
        for name, result in zip(files, response.results, strict=True):
            add_row(name, result)
        add_row("total", response)
    return table
