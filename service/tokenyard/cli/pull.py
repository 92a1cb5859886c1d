"""`tokenyard pull`"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rich_click as click

from tokenyard.cli.shared import err, option, report_added, report_error, store_option
from tokenyard.errors import StoreError, TokenyardError
from tokenyard.store import Store
from tokenyard.store.catalogue import pullable_names


@click.command("pull", epilog=f"Names: {', '.join(pullable_names())}.")
@click.argument("targets", nargs=-1, required=True, metavar="NAME | hf:ORG/REPO[@REVISION] ...")
@option("--name", metavar="NAME", help="What to call it. By default its own name, in lower case.")
@option(
    "--timeout",
    type=click.IntRange(1, 3600),
    default=60,
    metavar="SECONDS",
    help="How long a download may go without progress.",
)
@store_option
def command(targets: tuple[str, ...], name: str | None, timeout: int, store: Store) -> None:
    """Download tokenizers into the store, by name or from the Hugging Face hub.

    Named tokenizers are checked against a pinned SHA-256. Gated repositories need HF_TOKEN.
    Copies in TIKTOKEN_CACHE_DIR and the hub's cache are used where their hashes match.
    """
    from tokenyard.store.download import Downloader
    from tokenyard.store.pull import pull

    if name is not None and len(targets) > 1:
        raise click.UsageError("--name names one tokenizer. Pull them one at a time.")
    failed = False
    for target in targets:
        try:
            with _progress_bars(target) as on_progress:
                pulled = pull(store, target, Downloader(timeout, on_progress=on_progress), name)
            report_added(*pulled)
        except StoreError:
            raise
        except TokenyardError as error:
            report_error(error)
            failed = True
    if failed:
        raise SystemExit(1)


@contextmanager
def _progress_bars(target: str) -> Iterator[Callable[[str, int, int | None], None]]:
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn(), TransferSpeedColumn())
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        bar = progress.add_task(target, total=None)

        def on_progress(url: str, received: int, total: int | None) -> None:
            progress.update(bar, description=f"{target} {url.rpartition('/')[2]}", completed=received, total=total)

        yield on_progress
