"""Tokenizers on disk, by name and version, and the set of them that a server has loaded."""

from tokenyard.store.config import blaming
from tokenyard.store.names import check_name, not_found, quoted
from tokenyard.store.registry import Loaded, Registry
from tokenyard.store.store import Store
from tokenyard.store.version import Version

__all__ = ["Loaded", "Registry", "Store", "Version", "blaming", "check_name", "not_found", "quoted"]
