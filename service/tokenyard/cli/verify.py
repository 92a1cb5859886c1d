"""`tokenyard verify`"""

import rich_click as click

from tokenyard.cli.options import store_option
from tokenyard.cli.output import err, report_error, report_warning
from tokenyard.errors import ArtifactError, StoreError
from tokenyard.formats import differences, read_as_folder
from tokenyard.formats.sidecars import is_sidecar
from tokenyard.settings import Settings
from tokenyard.store import Loaded, Store, Version
from tokenyard.store.catalogue import catalogue


@click.command("verify")
@store_option
def command(store: Store) -> None:
    """Check every file's SHA-256, that every version loads, and tokenyard.toml.

    It also fills the table cache, and warns of a version whose folder would give other ids if it were added again.
    """
    from tokenyard.operations.context import Context

    if not store.path.exists():
        raise StoreError(f"The store {store.path} does not exist. Check --store.")
    versions = store.versions()
    failures = 0
    for version in versions:
        try:
            _ = Loaded(version, cache_mb=0).tokenizer
            click.echo(f"{version.ref} ok")
            if change := _change_if_added_again(version):
                report_warning(f"{version.ref} keeps the ids that it was stored with, but {change}")
        except ArtifactError as error:
            report_error(error)
            failures += 1
    if failures:
        raise StoreError(f"{failures} of {len(versions)} versions cannot be served.")
    Context.open(store, Settings()).models.warm()
    if not versions:
        err.print(f"The store {store.path} is empty.")


def _change_if_added_again(version: Version) -> str | None:
    """Earlier releases read only a folder's main file, where `add` now reads all of it as `transformers` does."""
    manifest = version.manifest
    is_from_catalogue = any(entry.digest == manifest.digest for entry in catalogue().values())
    if manifest.options.tokenizer_class or manifest.same_ids_as or is_from_catalogue:
        return None
    stored = version.read_source()
    if not any(map(is_sidecar, stored.files)):
        return None
    try:
        parts = differences(stored, read_as_folder(stored))
    except ArtifactError as error:
        return f"adding its folder again would be refused. {error}"
    if not parts:
        return None
    return (
        "adding its folder again would give other ids for some texts, those of transformers. "
        f"The two differ in: {', '.join(parts)}."
    )
