"""A version's files in the form that serves requests, which comes from the table cache if it can."""

import pickle
from collections.abc import Callable
from functools import cached_property
from weakref import WeakValueDictionary

from tokenyard.errors import ArtifactError
from tokenyard.formats import Sidecars, read_spec
from tokenyard.formats.sidecars import is_sidecar
from tokenyard.spec import Spec
from tokenyard.store.code_digest import code_digest
from tokenyard.store.manifest import Manifest
from tokenyard.store.table_cache import cached
from tokenyard.store.version import Version
from tokenyard.tokenizer import build_tables

# Taken as the code is imported, since an upgrade can replace the files under a running process.
# Some tables are made from the Unicode data in `regex`.
_BUILT_BY = code_digest(
    *(f"tokenyard.{part}" for part in ("kernel", "tokenizer", "formats", "store", "spec", "charsets")), "regex"
)


class Contents:
    def __init__(self, spec: Spec, sidecars: Sidecars) -> None:
        self.chat_template = sidecars.chat_template  # A damaged sidecar should fail the load, not a request.
        self.tables = build_tables(spec)
        self._pickled_sidecars = pickle.PickleBuffer(pickle.dumps(sidecars))

    @cached_property
    def sidecars(self) -> Sidecars:
        """They can be megabytes, and few requests need them."""
        sidecars: Sidecars = pickle.loads(self._pickled_sidecars)
        return sidecars


_in_use: WeakValueDictionary[str, Contents] = WeakValueDictionary()


def load_contents(version: Version) -> Contents:
    """Raises ArtifactError for a damaged version, even if its tables are at hand."""
    version.check_files()
    return shared_contents(version.manifest, lambda: _build(version))


def shared_contents(manifest: Manifest, build: Callable[[], Contents]) -> Contents:
    # The digest leaves out the files' names, and a sidecar's name says how it is read.
    sidecars = sorted((name, file_hash) for name, file_hash in manifest.files.items() if is_sidecar(name))
    inputs = repr((_BUILT_BY, manifest.digest, sidecars))
    return _in_use.get(inputs) or _in_use.setdefault(inputs, cached(inputs, build))


def _build(version: Version) -> Contents:
    source = version.read_source()
    try:
        return Contents(read_spec(source), source.sidecars)
    except ArtifactError as error:
        raise type(error)(f"{version.path}: {error}") from None
