"""Reads the Claude vocabularies that ctok publishes (https://github.com/sanderland/ctok, MIT, by Sander Land).

A file lists pieces in groups, each piece with the measurement that found it. It has no ids.
"""

import re
from typing import Annotated

from msgspec import Meta, Raw, Struct

from tokenyard.errors import ArtifactError
from tokenyard.formats.content import DOWNLOAD_AGAIN, read_json
from tokenyard.spec import ClaudePieces, Spec

# Control characters can stand for the marks, since Claude's normalizer takes them out of every text.
MARKS = {"⟨bow⟩": b"\x01", "⟨eow⟩": b"\x02", "⟨shift⟩": b"\x03", "⟨caps⟩": b"\x04"}
_NOTATION = re.compile("|".join([*MARKS, "⟨0x([0-9A-Fa-f]{2})⟩"]).encode())
_NEVER_IN_TEXT = re.compile("[\x00-\x08]")
_START_OF_A_CHARACTER = re.compile("e[0-9a-f][89ab][0-9a-f]|f[0-4]([89ab][0-9a-f]){1,2}")
_MAX_PIECE_BYTES = 1024  # The search takes this many steps for a byte of text, at worst.


class _Rules(Struct):
    fold_quotes: bool
    allcaps_min: Annotated[int, Meta(ge=1, le=1000)] | None


class _File(Struct):
    meta: _Rules
    tokens: dict[str, dict[str, Raw]]


def read_claude(data: bytes) -> Spec:
    file = read_json(data, _File)
    groups = file.tokens
    for group in ("word_pieces", "contractions", "bytes_fallback"):
        if not groups.get(group):
            raise ArtifactError(f"it is a Claude vocabulary without its {group}. {DOWNLOAD_AGAIN}")
    partial = [_partial_character(digits) for digits in groups.pop("bytes_fallback")]
    pieces = [_piece(spelling) for group in groups.values() for spelling in group]
    pieces += [_piece(f"{spelling}⟨eow⟩") for spelling in groups["contractions"]]
    if b"\n\n" not in pieces:
        raise ArtifactError(f"it lacks the piece of two newlines, which ends every message. {DOWNLOAD_AGAIN}")
    tokens = list(dict.fromkeys([*(bytes([byte]) for byte in range(256)), *partial, *pieces]))
    rules = file.meta
    return Spec(model=ClaudePieces(tokens=tokens, folds_quotes=rules.fold_quotes, min_all_caps=rules.allcaps_min))


def _piece(spelling: str) -> bytes:
    piece = _NOTATION.sub(_read_notation, spelling.encode())
    is_text = piece.decode(errors="ignore").encode() == piece
    if not is_text or _NEVER_IN_TEXT.search(spelling) or not 0 < len(piece) <= _MAX_PIECE_BYTES:
        raise ArtifactError(f"{spelling[:40]!r} cannot be a piece, so it is damaged. {DOWNLOAD_AGAIN}")
    return piece


def _read_notation(match: re.Match[bytes]) -> bytes:
    return bytes([int(match[1], 16)]) if match[1] else MARKS[match[0].decode()]


def _partial_character(digits: str) -> bytes:
    if not _START_OF_A_CHARACTER.fullmatch(digits):
        raise ArtifactError(f"{digits[:40]!r} in bytes_fallback is not the start of a character. {DOWNLOAD_AGAIN}")
    return bytes.fromhex(digits)
