"""How vocabularies write bytes as text: GPT-2's alphabet, where a space is `Ġ`, and SentencePiece's `<0x20>`."""

import codecs
from itertools import count

_stand_ins = count(256)
ALPHABET = "".join(chr(byte if chr(byte).isprintable() and byte != 32 else next(_stand_ins)) for byte in range(256))
_BYTE_OF = {ord(letter): byte for byte, letter in enumerate(ALPHABET)}

BYTE_PIECES = {b"<0x%02X>" % byte: byte for byte in range(256)}


def spell(data: bytes) -> str:
    return data.decode("latin-1").translate(ALPHABET)


def unspell(token: str) -> bytes | None:
    """The bytes that a token stands for, or None if it has a letter from outside the alphabet."""
    try:
        return codecs.charmap_encode(token, "strict", _BYTE_OF)[0]
    except UnicodeEncodeError:
        return None
