"""Tokenizers on disk, by name and version, and the set of them that a server has loaded."""

from tokenyard.store.config import CONFIG_FILE, Config
from tokenyard.store.manifest import Manifest
from tokenyard.store.names import check_name, not_found
from tokenyard.store.registry import Loaded, Registry
from tokenyard.store.store import Store
from tokenyard.store.version import Version

__all__ = ["CONFIG_FILE", "Config", "Loaded", "Manifest", "Registry", "Store", "Version", "check_name", "not_found"]
