r"""SentencePiece's BPE, as in Llama 2 and Mistral: BPE on the raw text, which is never split into words.

A space is written `▁` and merges like any other character, and one is put before the text. Each piece has a score.
Two neighbours can merge if they spell a piece, and the highest score goes first. A character that is no piece falls
back to its UTF-8 bytes, so nothing is lost:

>>> scores = {"▁a": -1, "▁c": -2, "▁": -3, "a": -4, "b": -5, "c": -6}
>>> tokens = encode("a\nb c", scores)
>>> tokens
['▁a', '<0x0A>', 'b', '▁c']
>>> decode(tokens)
'a\nb c'

The fast twin is `kernel/models/bpe/bpe.pyx`.
"""

from collections.abc import Iterable, Mapping
from itertools import pairwise

SPACE_MARK = "▁"
BYTE_TOKENS = {f"<0x{byte:02X}>": bytes([byte]) for byte in range(256)}


def encode(text: str, scores: Mapping[str, float]) -> list[str]:
    symbols = list(f" {text}".replace(" ", SPACE_MARK)) if text else []
    while candidates := [(-scores[a + b], at) for at, (a, b) in enumerate(pairwise(symbols)) if a + b in scores]:
        _, at = min(candidates)
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]

    tokens = []
    for symbol in symbols:
        tokens += [symbol] if symbol in scores else [f"<0x{byte:02X}>" for byte in symbol.encode()]
    return tokens


def decode(tokens: Iterable[str]) -> str:
    data = b"".join(BYTE_TOKENS.get(token) or token.replace(SPACE_MARK, " ").encode() for token in tokens)
    return data.decode(errors="replace").removeprefix(" ")
