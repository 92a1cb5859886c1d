"""Repositories on the Hugging Face hub.

The hub's own client has no deadline and does not check what it has cached, so our downloader does the transfers.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Self
from urllib.parse import quote

import msgspec
from msgspec import Struct

from tokenyard.errors import ArtifactError, DownloadError, InvalidRequestError
from tokenyard.formats import choose_files, tokenizer_folders
from tokenyard.store import hub_settings
from tokenyard.store.download import Downloader, RefusedError, UnreachableError
from tokenyard.store.hub_cache import HubCache
from tokenyard.store.names import quoted

PREFIX = "hf:"
FORM = "hf:ORG/REPO[/FOLDER][@REVISION]"

_FOLDERS_SHOWN = 10
_PART = r"\w[\w.-]*"
_REFERENCE = re.compile(
    rf"hf:(?P<id>{_PART}(?:/{_PART})?)(?P<folder>(?:/{_PART})*)/?(?:@(?P<revision>\w[!-~]*))?", re.ASCII
)


class _File(Struct):
    rfilename: str


class _Listing(Struct):
    sha: str
    siblings: list[_File]


@dataclass(frozen=True)
class Repository:
    id: str
    revision: str
    folder: str = ""

    @classmethod
    def parse(cls, reference: str) -> Self:
        match = _REFERENCE.fullmatch(reference)
        if not match:
            raise InvalidRequestError(f"{quoted(reference)} names no repository. Write {FORM}.")
        return cls(match["id"], match["revision"] or "main", match["folder"].removeprefix("/"))

    def __str__(self) -> str:
        return f"{PREFIX}{PurePosixPath(self.id, self.folder)}@{self.revision}"

    def fetch_tokenizer(self, downloader: Downloader) -> tuple[Self, dict[str, bytes]]:
        """The commit and folder that the tokenizer is in, and its files. With no hub, they come from the cache."""
        try:
            listing = self._listing(downloader)
            commit = replace(self, revision=listing.sha)
            names = [file.rfilename for file in listing.siblings]
            return commit._tokenizer_among(names, partial(commit.download, downloader=downloader))
        except UnreachableError as error:
            cache = HubCache(self.id)
            cached = cache.commit_of(self.revision)
            if cached is None:
                raise
            try:
                found, files = replace(self, revision=cached)._tokenizer_among(
                    cache.names(cached), partial(cache.read, cached)
                )
            except ArtifactError:
                raise error from None
        # The cache holds only what was once asked for, so it may lack a chat template or added tokens.
        downloader.on_notice(
            f"The hub is out of reach, so {found} comes from its cache, which has {', '.join(files)}. "
            "If the repository has more, or has changed, a later pull gets that as a new version."
        )
        return found, files

    def download(self, name: str, downloader: Downloader) -> bytes:
        return self._get(f"{self.id}/resolve/{quote(self.revision, safe='')}/{quote(name)}", downloader)

    def _listing(self, downloader: Downloader) -> _Listing:
        answer = self._get(f"api/models/{self.id}/revision/{quote(self.revision, safe='')}", downloader)
        try:
            return msgspec.json.decode(answer, type=_Listing)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise DownloadError(f"The answer about {self} is not the hub's. Check HF_ENDPOINT and any proxy.") from None

    def _tokenizer_among(self, names: list[str], read: Callable[[str], bytes]) -> tuple[Self, dict[str, bytes]]:
        folder = self.folder
        try:
            chosen = _choose_in(folder, names)
        except ArtifactError as error:
            folders = _nameable_folders(names)
            if folder or len(folders) != 1:
                others = ", ".join(f"{PREFIX}{self.id}/{other}" for other in folders[:_FOLDERS_SHOWN])
                raise ArtifactError(f"{self}: {error}" + (f" These have one: {others}." if others else "")) from None
            folder = folders[0]
            chosen = _choose_in(folder, names)
        return replace(self, folder=folder), {name: read(str(PurePosixPath(folder, name))) for name in chosen}

    def _get(self, path: str, downloader: Downloader) -> bytes:
        if hub_settings.is_offline():
            raise UnreachableError(
                f"HF_HUB_OFFLINE forbids downloading {self}, and the hub's cache lacks its tokenizer. "
                "Unset it, or use `tokenyard add`."
            )
        token = hub_settings.token()
        if token and not re.fullmatch(r"[!-~]+", token):
            raise DownloadError("HF_TOKEN holds a space or a character outside ASCII. Copy the token again.")
        headers = {"authorization": f"Bearer {token}"} if token else {}
        try:
            return downloader.get(f"{hub_settings.endpoint()}/{path}", headers)
        except RefusedError as error:
            if error.status not in (401, 403, 404):
                raise
            raise DownloadError(
                f"{error} Check the repository's name and revision. "
                "If it is gated or private, set HF_TOKEN to a token that may read it."
            ) from None


def _choose_in(folder: str, names: list[str]) -> list[str]:
    prefix = f"{folder}/" if folder else ""
    return choose_files(name.removeprefix(prefix) for name in names if name.startswith(prefix))


def _nameable_folders(names: list[str]) -> list[str]:
    """The subfolders that hold a tokenizer, and that a reference can name."""
    return [folder for folder in tokenizer_folders(names) if re.fullmatch(f"{_PART}(/{_PART})*", folder, re.ASCII)]
