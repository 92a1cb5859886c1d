"""A model's folder, read as `transformers` reads it.

`AutoTokenizer` picks a class. Most classes take only the vocabulary from the files and bring their own normalizer and
pre-tokenizer. Then the tokens that the sidecars name are added, and the class says which go around a text.
"""

from tokenyard.formats.folder.auto_class import choose_class
from tokenyard.formats.folder.classes import GENERIC
from tokenyard.formats.folder.rank_files import with_stated_tokens
from tokenyard.formats.folder.reading import named_tokens, read_folder

__all__ = ["GENERIC", "choose_class", "named_tokens", "read_folder", "with_stated_tokens"]
