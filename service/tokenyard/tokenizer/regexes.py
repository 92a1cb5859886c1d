"""Runs a pattern through the `regex` module, reworded to mean what it meant to its own library."""

from collections.abc import Iterator
from functools import cache

import regex

from tokenyard.errors import ArtifactError, LimitError, UnsupportedError
from tokenyard.tokenizer import unicode

_PART = regex.compile(r"\\[pPx]\{[^}]*\}|\\.|\[:\^?\w+:\]|\[\^?\]?|\{\d*,?\d*\}\+?|\(\?[a-z-]+[:)]|.", regex.DOTALL)
_WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"
_LATIN1_NUMBERS = "²³¹¼½¾"  # Oniguruma's `\w` has these outside a class, and not inside one.
_ONIGURUMA = {r"\h": "[0-9A-Fa-f]", r"\H": "[^0-9A-Fa-f]", r"\Z": r"(?=\n?\Z)", r"\z": r"\Z"}
_ONIGURUMA_IN_CLASS = _ONIGURUMA | {r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]"}
_IS_WORD = f"[{_WORD}{_LATIN1_NUMBERS}]"
_ONIGURUMA_OUTSIDE = _ONIGURUMA | {
    r"\w": _IS_WORD,
    r"\W": f"[^{_WORD}{_LATIN1_NUMBERS}]",
    r"\b": f"(?(?<={_IS_WORD})(?!{_IS_WORD})|(?={_IS_WORD}))",
    r"\B": f"(?(?<={_IS_WORD})(?={_IS_WORD})|(?!{_IS_WORD}))",
    "^": r"(?:\A|(?<=\n)(?!\Z))",
    "$": r"(?=\n|\Z)",
}
_TIKTOKEN_OUTSIDE = {"$": r"\Z", r"\z": r"\Z"}
_NEVER_ASSIGNED = "\U0010fffe"
_MAX_UNROLLED = 200_000  # `regex` writes out each required repeat, at a few hundred bytes apiece.


class Regex:
    def __init__(self, pattern: str, *, oniguruma: bool = True) -> None:
        self._pattern = pattern
        reworded = ("" if oniguruma else "(?-f)") + _reword(pattern, oniguruma)
        if _unrolled_size(pattern) > _MAX_UNROLLED:
            raise UnsupportedError(f"the pattern {pattern!r} repeats its parts too many times. Lower its counts.")
        try:
            self._compiled = regex.compile(reworded, regex.V1)
        except Exception as error:  # Some mistakes, such as flags that clash, do not raise `regex.error`.
            raise ArtifactError(f"the pattern {pattern!r} is not a regular expression: {error}.") from None

    def spans(self, text: str) -> list[tuple[int, int]]:
        if not text.isascii():
            text = _too_new().sub(_NEVER_ASSIGNED, text)
        seconds = 2 + len(text) / 200_000
        try:
            spans = [match.span() for match in self._compiled.finditer(text, timeout=seconds)]
        except (TimeoutError, MemoryError):
            raise LimitError(
                f"This tokenizer's pattern {self._pattern!r} took over {seconds:.0f} s on the text. Send shorter texts."
            ) from None
        return spans if all(start < end for start, end in spans) else list(self._around_empty_matches(text))

    def _around_empty_matches(self, text: str) -> Iterator[tuple[int, int]]:
        """The oracles step past an empty match, and skip one that touches the match before. Python does neither."""
        position, last_end = 0, -1
        while position <= len(text) and (match := self._compiled.search(text, position)):
            if match.end() != last_end:
                yield match.span()
            position, last_end = match.end() + (match.start() == match.end()), match.end()


def _reword(pattern: str, oniguruma: bool) -> str:
    parts, depth = [], 0
    for part in _PART.findall(pattern):
        if part.startswith(r"\x{"):
            part = r"\U" + part[3:-1].zfill(8)
        elif part.startswith("[:"):
            raise UnsupportedError(f"the POSIX class {part} in the pattern {pattern!r} is not supported.")
        elif part.startswith("["):
            depth += 1
        elif depth:
            depth -= part == "]"
            if part in ("|", "~"):  # Doubled, they are set operators to `regex`.
                part = f"\\{part}"
            part = _ONIGURUMA_IN_CLASS.get(part, part) if oniguruma else part
        elif oniguruma and regex.fullmatch(r"\{.*\+|\(\?[a-z-]*[msx].*", part):
            raise UnsupportedError(f"Oniguruma's {part} in the pattern {pattern!r} is not supported.")
        else:
            part = (_ONIGURUMA_OUTSIDE if oniguruma else _TIKTOKEN_OUTSIDE).get(part, part)
        parts.append(part)
    return "".join(parts)


def _unrolled_size(pattern: str) -> float:
    """Roughly how many parts the pattern has once `(ab){3}` is written as `ababab`."""
    groups = [[0.0]]  # For each open group, the size of each of its parts.
    for part in _PART.findall(pattern):
        if part.startswith("(") and not part.endswith(")"):
            groups.append([0.0])
        elif part == ")" and len(groups) > 1:
            size = sum(groups.pop())
            groups[-1].append(size)
        elif count := regex.match(r"\{([0-9]+)", part):
            groups[-1][-1] *= max(float(count[1]), 1)
        else:
            groups[-1].append(1)
    return sum(map(sum, groups))


@cache
def _too_new() -> regex.Pattern[str]:
    """Characters that `regex` knows and the oracles' Unicode 16.0 does not."""
    unassigned = "".join(unicode.characters("unassigned"))
    known = set(map(ord, regex.findall(r"\P{Cn}", unassigned)))
    firsts = sorted(code for code in known if code - 1 not in known)
    lasts = sorted(code for code in known if code + 1 not in known)
    return regex.compile(
        "[" + "".join(f"{chr(a)}-{chr(b)}" for a, b in zip(firsts, lasts, strict=True)) + _NEVER_ASSIGNED + "]"
    )
