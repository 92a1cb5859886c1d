"""The files that the hub's own client has downloaded. We read its cache, and never write to it."""

import hashlib
import re
from pathlib import Path

from tokenyard.errors import DownloadError
from tokenyard.store import hub_settings


class HubCache:
    def __init__(self, repository_id: str) -> None:
        self._path = hub_settings.cache_path() / f"models--{repository_id.replace('/', '--')}"

    def commit_of(self, revision: str) -> str | None:
        """The commit that a revision stood for when it was last downloaded, if any of its files is here."""
        try:
            commit = revision if _is_commit(revision) else (self._path / "refs" / revision).read_text().strip()
        except (OSError, ValueError):
            return None
        return commit if _is_commit(commit) and self.names(commit) else None

    def names(self, commit: str) -> list[str]:
        snapshot = self.path_of(commit, "")
        return [path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*") if path.is_file()]

    def path_of(self, commit: str, name: str) -> Path:
        return self._path / "snapshots" / commit / name

    def read(self, commit: str, name: str) -> bytes:
        path = self.path_of(commit, name)
        try:
            content = path.read_bytes()
        except OSError as error:
            raise DownloadError(f"Cannot read {path}: {error.strerror}.") from None
        # A file links to a blob, which is named by its SHA-256 or by git's hash of it.
        blob = path.resolve().name
        git_hash = hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False)
        hashes = (git_hash.hexdigest(), hashlib.sha256(content).hexdigest())
        if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", blob) and blob not in hashes:
            raise DownloadError(f"{path} is damaged: it does not match its hash. Pull again when the hub is reachable.")
        return content


def _is_commit(revision: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}", revision))
