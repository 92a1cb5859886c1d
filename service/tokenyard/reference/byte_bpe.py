r"""Byte-level BPE, as in GPT-2 and its successors: BPE that starts from the 256 bytes, so that nothing is unknown.

A pattern first splits the text into words, leaving each space on the word after it. No merge crosses a word's edge.

>>> ranks = {(b"l", b"o"): 0, (b"lo", b"w"): 1, (b" ", b"low"): 2}
>>> tokens = encode("low lowé", r" ?\p{L}+|\s+|\S", ranks)
>>> tokens
[b'low', b' low', b'\xc3', b'\xa9']

No merge joins the two bytes of `é`, so it takes two tokens. The text still comes back unchanged:

>>> decode(tokens)
'low lowé'

The fast twins are `kernel/stages/automaton.pyx` for the split and `kernel/models/bpe/bpe.pyx` for the merges.
"""

from collections.abc import Container, Iterable, Mapping

import regex

from tokenyard.reference.bpe import merge

Ranks = Mapping[tuple[bytes, bytes], int]


def encode(text: str, pattern: str, ranks: Ranks, whole_words: Container[bytes] = ()) -> list[bytes]:
    """A word in `whole_words` is one token without any merging. tiktoken treats its whole vocabulary that way."""
    tokens = []
    for match in regex.finditer(pattern, text):
        word = match.group().encode()
        tokens += [word] if word in whole_words else merge([bytes([byte]) for byte in word], ranks)
    return tokens


def decode(tokens: Iterable[bytes]) -> str:
    """Tokens that stop inside a character give U+FFFD for it."""
    return b"".join(tokens).decode(errors="replace")


def ranks_from_ids(ids: Mapping[bytes, int]) -> Ranks:
    """A `.tiktoken` file lists no merges. Any two tokens that spell a third can merge, and its id is their rank.

    >>> ranks_from_ids({b"a": 0, b"b": 1, b"ab": 2, b"aba": 3})
    {(b'a', b'b'): 2, (b'ab', b'a'): 3}
    """
    return {
        (token[:middle], token[middle:]): id
        for token, id in ids.items()
        for middle in range(1, len(token))
        if token[:middle] in ids and token[middle:] in ids
    }
