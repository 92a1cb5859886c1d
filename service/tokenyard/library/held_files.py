"""A version's files, for a tokenizer that may be pickled long after it was loaded."""

import os
import weakref

from tokenyard.errors import ArtifactError
from tokenyard.store import Version
from tokenyard.store.manifest import damaged, sha256


class HeldFiles:
    """They stay open, which takes no memory and outlasts the deletion of the store."""

    def __init__(self, version: Version) -> None:
        self._version = version
        self._descriptors: dict[str, int] = {}
        for name in version.manifest.files:
            try:
                self._descriptors[name] = os.open(version.path / name, os.O_RDONLY)
            except OSError as error:
                raise ArtifactError(f"Cannot read {version.path / name}: {error.strerror}.") from None
            weakref.finalize(self, os.close, self._descriptors[name])

    def read(self) -> dict[str, bytes]:
        files = {name: os.pread(file, os.fstat(file).st_size, 0) for name, file in self._descriptors.items()}
        for name, content in files.items():
            if sha256(content) != self._version.manifest.files[name]:
                raise damaged(self._version.path / name, "it has changed since the tokenizer was loaded")
        return files
