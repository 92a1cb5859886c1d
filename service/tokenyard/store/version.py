"""One version of one tokenizer, and how a reference picks it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import asdict

from tokenyard.errors import InvalidRequestError, UnknownTokenizerError
from tokenyard.formats import Source
from tokenyard.store.manifest import Manifest, damaged, read_manifest, read_stored, sha256, sha256_of_stored
from tokenyard.store.names import MANIFEST_FILE, not_found, quoted

_SELECTOR = re.compile(r"(?P<number>[0-9]{1,9})|sha256:(?P<digest>[0-9a-fA-F]{12,64})")
_NAMES_SHOWN = 20


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    path: Path

    @property
    def ref(self) -> str:
        return f"{self.name}@{self.number}"

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(self.path / MANIFEST_FILE)

    def holds(self, digest: str) -> bool:
        if self.manifest.digest != digest:
            return False
        self.check_files()  # It would be untrue of a damaged copy.
        return True

    def check_files(self) -> None:
        for name in self.manifest.files:
            self._check(name, sha256_of_stored(self.path / name))

    def read_source(self) -> Source:
        """The version's files, each checked against its SHA-256, and its options."""
        files = {name: read_stored(self.path / name) for name in self.manifest.files}
        for name, content in files.items():
            self._check(name, sha256(content))
        return Source(files, **asdict(self.manifest.options))

    def _check(self, name: str, file_hash: str) -> None:
        if file_hash != self.manifest.files[name]:
            raise damaged(self.path / name, "its SHA-256 is not the one in its manifest")


def find_version(ref: str, versions: Sequence[Version], aliases: Mapping[str, str]) -> Version:
    """The version that `name`, `name@3`, `name@sha256:<hex>` or an alias stands for."""
    name, at, selector = aliases.get(ref, ref).partition("@")
    candidates = [version for version in versions if version.name == name]
    if not candidates:
        raise _unknown_name(name, versions, aliases)
    if at:
        candidates = _select(name, selector, candidates)
    return max(candidates, key=lambda version: version.number)


def _select(name: str, selector: str, versions: Sequence[Version]) -> list[Version]:
    wanted = _SELECTOR.fullmatch(selector)
    if not wanted:
        raise InvalidRequestError(
            f"{quoted(selector)} is not a version. Write {name}, {versions[-1].ref} "
            f"or {name}@sha256:<at least 12 hex digits of its digest>."
        )
    if wanted["number"]:
        matches = [version for version in versions if version.number == int(wanted["number"])]
    else:
        matches = [version for version in versions if version.manifest.digest.startswith(wanted["digest"].lower())]
    if not matches:
        known = ", ".join(version.ref for version in versions[-_NAMES_SHOWN:])
        raise UnknownTokenizerError(f"Unknown version {name}@{selector}. Available: {known}.")
    return matches


def _unknown_name(name: str, versions: Sequence[Version], aliases: Mapping[str, str]) -> UnknownTokenizerError:
    if name in aliases:
        return UnknownTokenizerError(f"{name} is an alias of {aliases[name]}, and an alias takes no version.")
    names = sorted({version.name for version in versions} | aliases.keys())
    available = ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
    return UnknownTokenizerError(
        f"{not_found('tokenizer', name, names)} Available: {available or 'none'}. "
        "`tokenyard pull` and `tokenyard add` bring more."
    )
