"""Byte-pair encoding (BPE): start from single characters, and merge neighbours in the order that training learnt.

A merge's rank is its place in that order. In the textbook form, the symbol `</w>` ends every word:

>>> merges = [("e", "s"), ("es", "t"), ("est", "</w>"), ("l", "o"), ("lo", "w")]
>>> ranks = {pair: rank for rank, pair in enumerate(merges)}
>>> encode("lowest", ranks, alphabet="elostw", end_of_word="</w>")
['low', 'est</w>']

A character that training never saw is unknown:

>>> encode("powest", ranks, alphabet="elostw", end_of_word="</w>")
['<UNK>', 'o', 'w', 'est</w>']

The fast twin is `kernel/models/bpe/merge_loop.pxd`, which `bpe.pyx` beside it drives.
"""

from collections.abc import Container, Iterable, Mapping
from itertools import pairwise
from typing import AnyStr

UNKNOWN = "<UNK>"


def merge(start: Iterable[AnyStr], ranks: Mapping[tuple[AnyStr, AnyStr], float]) -> list[AnyStr]:
    """Merges the pair of the lowest rank, the leftmost if there are several, until no pair has a rank."""
    symbols = list(start)
    while candidates := [(ranks[pair], at) for at, pair in enumerate(pairwise(symbols)) if pair in ranks]:
        _, at = min(candidates)
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]
    return symbols


def encode(
    word: str, ranks: Mapping[tuple[str, str], int], alphabet: Container[str], end_of_word: str = ""
) -> list[str]:
    symbols = [character if character in alphabet else UNKNOWN for character in word]
    if end_of_word:
        symbols.append(end_of_word)
    return merge(symbols, ranks)
