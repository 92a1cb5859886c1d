"""Repositories on the Hugging Face hub.

The hub's own client has no deadline and does not check what it has cached, so our downloader does the transfers.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote

import msgspec
from msgspec import Struct

from tokenyard.errors import DownloadError, InvalidRequestError
from tokenyard.store import hub_settings
from tokenyard.store.download import Downloader, RefusedError
from tokenyard.store.names import quoted

PREFIX = "hf:"

_REFERENCE = re.compile(r"hf:(?P<id>(?:\w[\w.-]*/)?\w[\w.-]*)(?:@(?P<revision>\w[!-~]*))?", re.ASCII)


class _File(Struct):
    rfilename: str


class _Listing(Struct):
    sha: str
    siblings: list[_File]


@dataclass(frozen=True)
class Repository:
    id: str
    revision: str

    @classmethod
    def parse(cls, reference: str) -> Self:
        match = _REFERENCE.fullmatch(reference)
        if not match:
            raise InvalidRequestError(f"{quoted(reference)} names no repository. Write hf:ORG/REPO[@REVISION].")
        return cls(match["id"], match["revision"] or "main")

    def __str__(self) -> str:
        return f"{PREFIX}{self.id}@{self.revision}"

    def listing(self, downloader: Downloader) -> tuple["Repository", list[str]]:
        """The repository at the commit that its revision stands for now, and the names of its files."""
        answer = self._get(f"api/models/{self.id}/revision/{quote(self.revision, safe='')}", downloader)
        try:
            listing = msgspec.json.decode(answer, type=_Listing)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise DownloadError(f"The answer about {self} is not the hub's. Check HF_ENDPOINT and any proxy.") from None
        return Repository(self.id, listing.sha), [file.rfilename for file in listing.siblings]

    def download(self, name: str, downloader: Downloader) -> bytes:
        return self._get(f"{self.id}/resolve/{quote(self.revision, safe='')}/{quote(name)}", downloader)

    def cached_path(self, name: str) -> Path:
        """Where the hub's own client keeps this file, if it has downloaded it at this commit."""
        return hub_settings.cache_path() / f"models--{self.id.replace('/', '--')}" / "snapshots" / self.revision / name

    def _get(self, path: str, downloader: Downloader) -> bytes:
        if hub_settings.is_offline():
            raise DownloadError(f"HF_HUB_OFFLINE forbids downloading {self}. Unset it, or use `tokenyard add`.")
        token = hub_settings.token()
        if token and not re.fullmatch(r"[!-~]+", token):
            raise DownloadError("HF_TOKEN holds a space or a character outside ASCII. Copy the token again.")
        headers = {"authorization": f"Bearer {token}"} if token else {}
        try:
            return downloader.get(f"{hub_settings.endpoint()}/{path}", headers)
        except RefusedError as error:
            if error.status not in (401, 403, 404):
                raise DownloadError(f"{error} Try again later.") from None
            raise DownloadError(
                f"{error} Check the repository's name and revision. "
                "If it is gated or private, set HF_TOKEN to a token that may read it."
            ) from None
