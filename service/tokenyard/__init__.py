"""Exact, fast tokenization: `Store("path").load("gpt2").encode("text").ids`."""

from typing import TYPE_CHECKING

from tokenyard.errors import TokenyardError

if TYPE_CHECKING:
    from tokenyard.store import Store

__all__ = ["Store", "TokenyardError"]


def __getattr__(name: str) -> "type[Store]":
    # On first use, so that importing one of the package's modules does not import the whole engine.
    if name == "Store":
        from tokenyard.store import Store

        return Store
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
