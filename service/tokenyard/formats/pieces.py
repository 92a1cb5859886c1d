"""What the formats that hold SentencePiece's pieces share: `.model` files, and GGUF files made from them."""

import struct
from collections.abc import Sequence
from enum import IntEnum

from tokenyard import spec
from tokenyard.errors import UnsupportedError

MARK_SPACES = spec.Metaspace(prepend_scheme="never", split=False)
UNMARK_SPACES = (spec.Replace(spec.Pattern(spec.SPACE_MARK), " "), spec.ByteFallback(), spec.Fuse())


class Kind(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


def float32(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def ranks_by_score(scores: Sequence[float]) -> list[int]:
    rank_of = {score: rank for rank, score in enumerate(sorted(set(scores), reverse=True))}
    return [rank_of[score] for score in scores]


def check_merges(normal: Sequence[str], user_defined: Sequence[str], unused: Sequence[str]) -> None:
    """`sentencepiece` merges strings and we merge ids, which is the same while every step is a piece in use."""
    pieces = set(normal)
    lacking = set("".join(normal)) - pieces - set(user_defined)

    def can_form(piece: str, parts: set[str]) -> bool:
        return any(piece[:cut] in parts and piece[cut:] in parts for cut in range(1, len(piece)))

    parts = pieces | lacking
    for piece in normal:
        if not lacking.isdisjoint(piece) and can_form(piece, parts):
            raise UnsupportedError(
                f"BPE piece {piece!r} is made from a character that is no piece. Try the model's tokenizer.json."
            )
    for piece in unused:
        if can_form(piece, parts):
            raise UnsupportedError(f"BPE piece {piece!r} is unused yet mergeable. Try the model's tokenizer.json.")
