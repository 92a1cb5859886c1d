"""WordPiece, as in BERT: take the longest token that the word starts with, and repeat on the rest.

The tokens that continue a word are marked `##`:

>>> vocabulary = {"un", "una", "##ffa", "##aff", "##able", "##ble"}
>>> encode("unaffable", vocabulary)
['una', '##ffa', '##ble']

It never goes back on a choice. If no token fits the rest, the whole word is unknown, although `un ##able` would do:

>>> encode("unable", vocabulary - {"##ble"})
['[UNK]']

The fast twin is `kernel/models/wordpiece.pyx`.
"""

from collections.abc import Container

UNKNOWN = "[UNK]"
PREFIX = "##"
MAX_WORD_CHARS = 100


def encode(word: str, vocabulary: Container[str]) -> list[str]:
    if len(word) > MAX_WORD_CHARS:
        return [UNKNOWN]
    tokens: list[str] = []
    rest = word
    while rest:
        prefix = PREFIX if tokens else ""
        sizes = [size for size in range(1, len(rest) + 1) if prefix + rest[:size] in vocabulary]
        if not sizes:
            return [UNKNOWN]
        tokens.append(prefix + rest[: max(sizes)])
        rest = rest[max(sizes) :]
    return tokens
