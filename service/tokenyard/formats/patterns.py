"""The split patterns that have names. They are part of each vocabulary's definition, so they are quoted exactly."""

import re

from tokenyard.errors import ArtifactError
from tokenyard.spec import ByteLevel, Pattern, PreTokenizer, Split

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_OPENER = r"[^\r\n\p{L}\p{N}]?"
_HEAD = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_TAIL = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_WHITE = r"\s*[\r\n]+|\s+(?!\S)|\s+"


def _llama3(digits: str) -> str:
    return rf"{_CONTRACTION}|{_OPENER}\p{{L}}+|{digits}|{_SYMBOLS}[\r\n]*|{_WHITE}"


def _o200k(digits: str, ending: str) -> str:
    words = f"{_OPENER}{_HEAD}*{_TAIL}+{ending}|{_OPENER}{_HEAD}+{_TAIL}*{ending}"
    return rf"{words}|{digits}|{_SYMBOLS}[\r\n/]*|{_WHITE}"


def _kimi() -> str:
    head, tail = (letters.removesuffix("]") + r"&&[^\p{Han}]]" for letters in (_HEAD, _TAIL))
    words = f"{_OPENER}{head}*{tail}+{_CONTRACTION}?|{_OPENER}{head}+{tail}*{_CONTRACTION}?"
    return rf"[\p{{Han}}]+|{words}|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_WHITE}"


PATTERNS = {
    "r50k": r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+",
    "cl100k": (
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
        r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    ),
    "o200k": _o200k(r"\p{N}{1,3}", f"{_CONTRACTION}?"),
    "llama3": _llama3(r"\p{N}{1,3}"),
    "qwen2": _llama3(r"\p{N}"),
    "qwen3.5": rf"{_CONTRACTION}|{_OPENER}[\p{{L}}\p{{M}}]+|\p{{N}}| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_WHITE}",
    "tekken": _o200k(r"\p{N}", ""),
    "kimi": _kimi(),
}


def pattern_regex(pattern: str) -> str:
    """A pattern's name or a regular expression, as a regular expression."""
    if pattern not in PATTERNS and re.fullmatch(r"[^\W\d][\w-]*(\.\d+)?", pattern):
        raise ArtifactError(f"{pattern!r} names no pattern. Give one of {', '.join(PATTERNS)} or a regular expression.")
    return PATTERNS.get(pattern, pattern)


def split_for(pattern: str) -> tuple[PreTokenizer, ...]:
    """The pre-tokenizers of a byte-level `tokenizer.json` that splits by this pattern."""
    if pattern == "r50k":
        return (ByteLevel(),)
    # `tokenizers` reads cl100k's `{1,3}+` and `$` differently. Llama 3's is the same pattern in its earlier wording.
    regex = pattern_regex("llama3" if pattern == "cl100k" else pattern)
    return Split(Pattern(regex=regex)), ByteLevel(use_regex=False)
