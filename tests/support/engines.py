"""Our tokenizers, straight from files and from `tokenizers` objects."""

from functools import cache

from tests.support.vocabularies import PATTERNS, vocabulary_path
from tokenyard.formats import Source, collect_files, read_spec
from tokenyard.tokenizer import Tokenizer, build_tables

TINY_CACHE_MB = 0.002  # Two dozen sets, so that nearly every word evicts another.


def real_spec(name):
    return read_spec(Source(collect_files(vocabulary_path(name)), PATTERNS.get(name)))


@cache
def real_tables(name):
    """Slow to build, and all of a vocabulary's tokenizers can share them."""
    return build_tables(real_spec(name))


@cache
def real_tokenizer(name):
    return Tokenizer(real_tables(name))


def from_bytes(data, pattern=None, cache_mb=0.1):
    return Tokenizer(read_spec(Source({"file": data}, pattern)), cache_mb=cache_mb)


def from_library(tokenizer):
    return from_bytes(tokenizer.to_str().encode())
