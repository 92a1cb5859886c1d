"""What `import tokenyard` gives: the routes' operations with no server. `docs/python.md` is its reference.

The operations are imported by the methods that use them, so that a program that only tokenizes starts quickly.
"""

from tokenyard.library.store import Store
from tokenyard.library.tokenizer import Tokenizer

__all__ = ["Store", "Tokenizer"]
