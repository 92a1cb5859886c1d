"""Exact, fast tokenization.

from tokenyard import Store

tokenizer = Store("path").load("gpt2")
tokenizer.decode(tokenizer.encode("text").ids)
"""

from tokenyard.errors import TokenyardError
from tokenyard.store import Store

__all__ = ["Store", "TokenyardError"]
