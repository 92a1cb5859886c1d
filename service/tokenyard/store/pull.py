"""Bringing a tokenizer from the catalogue or the hub into a store."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from tokenyard.errors import ArtifactError, DownloadError, InvalidRequestError, UnknownTokenizerError
from tokenyard.formats import Source, choose_files
from tokenyard.store.catalogue import DEMO, Entry, catalogue, demo_source, pullable_names, with_known_options
from tokenyard.store.download import Downloader
from tokenyard.store.hub import PREFIX, Repository
from tokenyard.store.manifest import sha256
from tokenyard.store.names import check_name, not_found
from tokenyard.store.store import Store
from tokenyard.store.version import Version


def pull(store: Store, target: str, downloader: Downloader, name: str | None = None) -> tuple[Version, bool]:
    """Stores a catalogue name or `hf:ORG/REPO[@REVISION]`. Returns the version and whether it is new."""
    if name is not None:
        check_name(name)
    if target == DEMO:
        return store.add(name or DEMO, demo_source(), origin="packaged with Tokenyard")
    if target.startswith(PREFIX):
        return _pull_repository(store, Repository.parse(target), downloader, name)
    if target in pullable_names():
        return _pull_entry(store, catalogue()[target], downloader, name or target)
    if target in catalogue():
        raise UnknownTokenizerError(f"Get the file of {target} from its publisher, then store it with `tokenyard add`.")
    hub_form = PREFIX + (target if "/" in target else "ORG/REPO")
    raise UnknownTokenizerError(
        f"{not_found('tokenizer', target, pullable_names())} "
        f"`tokenyard pull --help` lists the names; for a hub repository, write {hub_form}."
    )


def _pull_entry(store: Store, entry: Entry, downloader: Downloader, name: str) -> tuple[Version, bool]:
    latest = store.latest(name)
    if latest and latest.holds(entry.digest):
        return latest, False
    files = {}
    for file_name, expected in entry.files.items():
        if entry.url:
            origin, cached, download = entry.url, _tiktoken_cache(entry.url), partial(downloader.get, entry.url)
        else:
            repository = Repository(entry.repo or "", entry.revision)
            origin, cached = str(repository), repository.cached_path(file_name)
            download = partial(repository.download, file_name, downloader)
        files[file_name] = _fetch_pinned(f"{file_name} from {origin}", expected, cached, download)
    return store.add(name, Source(files, entry.pattern, entry.options.special_tokens), origin=origin)


def _fetch_pinned(label: str, expected: str, cached: Path | None, download: Callable[[], bytes]) -> bytes:
    with suppress(OSError):
        if cached and sha256(content := cached.read_bytes()) == expected:
            return content
    content = download()
    if sha256(content) != expected:
        raise DownloadError(
            f"{label} has the SHA-256 {sha256(content)}, not the pinned {expected}, so it was not stored. "
            "Check for a proxy that changes downloads."
        )
    return content


def _tiktoken_cache(url: str) -> Path | None:
    """Where tiktoken keeps its copy of a file."""
    default = os.environ.get("DATA_GYM_CACHE_DIR", Path(tempfile.gettempdir(), "data-gym-cache"))
    folder = os.environ.get("TIKTOKEN_CACHE_DIR", default)
    return Path(folder, hashlib.sha1(url.encode(), usedforsecurity=False).hexdigest()) if folder else None


def _pull_repository(
    store: Store, repository: Repository, downloader: Downloader, name: str | None
) -> tuple[Version, bool]:
    name = name or _name_for(repository, store)
    commit, listed = repository.listing(downloader)
    try:
        chosen = choose_files(listed)
    except ArtifactError as error:
        raise ArtifactError(f"{repository}: {error}") from None
    files = {PurePosixPath(path).name: commit.download(path, downloader) for path in chosen}
    return store.add(name, with_known_options(Source(files), name), origin=str(commit))


def _name_for(repository: Repository, store: Store) -> str:
    name = check_name(repository.id.rpartition("/")[2].lower())
    latest = store.latest(name)
    source = latest.manifest.source if latest else ""
    # Another publisher's repository of the same name must not quietly become its next version.
    if source.startswith(PREFIX) and Repository.parse(source).id.lower() != repository.id.lower():
        raise InvalidRequestError(
            f"The store's {name} came from {source}. Give this one another name with --name, "
            f"or make it the next version with --name {name}."
        )
    return name
