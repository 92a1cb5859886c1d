"""Words: each word is one token, and a word that the vocabulary lacks is `<UNK>`.

Training keeps the most frequent words. Here `sooooo` and `so` each occur once, so both are left out:

>>> vocabulary = train("I like this movie sooooo much. I like this movie so much.", min_count=2)
>>> encode("I like this movie sooooo much.", vocabulary)
['I', 'like', 'this', 'movie', '<UNK>', 'much', '.']

The fast twin is `kernel/models/word_level.pyx`, and the real trainer is `training/word.py`.
"""

import re
from collections import Counter
from collections.abc import Container

UNKNOWN = "<UNK>"


def split(text: str) -> list[str]:
    """A word is a run of letters and digits, or one punctuation mark."""
    return re.findall(r"[^\W_]+|\S", text)


def train(text: str, min_count: int = 1) -> list[str]:
    """The unknown token, and then the words from the most frequent down."""
    return [UNKNOWN, *(word for word, count in Counter(split(text)).most_common() if count >= min_count)]


def encode(text: str, vocabulary: Container[str]) -> list[str]:
    return [word if word in vocabulary else UNKNOWN for word in split(text)]
