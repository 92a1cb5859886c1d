"""Tells a file's format from its content."""

import re
from typing import Literal

import msgspec

from tokenyard.formats.content import read_json
from tokenyard.formats.gguf import is_gguf

Format = Literal["gguf", "tiktoken", "sentencepiece", "tokenizer.json", "tekken", "claude", "vocab.json", "vocab.txt"]

_TIKTOKEN_LINE = re.compile(rb"\s*[A-Za-z0-9+/]+=*[ \t]+\d+\s")
_FIRST_PIECE = re.compile(rb"\n.\n.", re.DOTALL)


def detect_format(data: bytes) -> Format:
    if is_gguf(data):
        return "gguf"
    if _TIKTOKEN_LINE.match(data):
        return "tiktoken"
    if _FIRST_PIECE.match(data) and b"\x18" in data[:256]:
        return "sentencepiece"
    if not re.match(rb'\s*\{\s*("|\}|\Z)', data):
        return "vocab.txt"
    objects = {
        key for key, value in read_json(data, dict[str, msgspec.Raw]).items() if memoryview(value)[0] == ord("{")
    }
    if "model" in objects:
        return "tokenizer.json"
    if "tokens" in objects:
        return "claude"
    return "tekken" if "config" in objects else "vocab.json"
