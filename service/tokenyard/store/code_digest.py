"""Names the code that builds something, so that a change in the code makes a cached copy stale."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

from tokenyard.kernel.core.saving import checksum

_CODE_AND_DATA = (".py", ".so", ".json", ".toml", ".tsv", ".txt")


def code_digest(*modules: str) -> str:
    """Changes with Python, and with any file of these modules or packages. It imports none of them."""
    return repr((sys.version, [checksum(path.read_bytes()) for module in modules for path in _files_of(module)]))


def _files_of(module: str) -> list[Path]:
    found = find_spec(module)
    if found is None or found.origin is None:
        raise ModuleNotFoundError(module)
    if not found.submodule_search_locations:
        return [Path(found.origin)]
    walk = sorted(os.walk(Path(found.origin).parent))
    return [Path(folder, name) for folder, _, names in walk for name in sorted(names) if name.endswith(_CODE_AND_DATA)]
