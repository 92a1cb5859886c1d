"""The places where a chunk had best end."""

import regex

# Line breaks stay with the text before them if they fit. A space goes with the word after it, as in most vocabularies.
_PARAGRAPH = r"(?<=\n[^\S\n]{0,80}\n|\u2029)|(?<=\S)(?=[ \t]?\r?\n[ \t]{0,2}\r?\n)"
_CLOSERS = r"""["'’”»)\]」』）*_]"""
_STOP = r"(?<!\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|e\.g|i\.e))\.|[!?…।॥؟۔։።။]"
_SENTENCE = (
    rf"(?=\s)(?<=(?:{_STOP}){_CLOSERS}{{0,3}})|(?<=(?:{_STOP}|[。！？]){_CLOSERS}{{0,3}}\r?\n)"
    rf"|(?<=[。！？]{_CLOSERS}{{0,3}})(?![。！？]|{_CLOSERS})|{_PARAGRAPH}"
)
_LINE = r"(?<=\n)"
_WORD = r"(?=\s)(?<=\S)|(?<=[\n、，。！？；\u200b])"
_LOOKAHEAD = 8


class Boundary:
    """A kind of place to cut: wherever an empty pattern matches."""

    def __init__(self, pattern: str) -> None:
        self._forwards = regex.compile(pattern)
        self._backwards = regex.compile(pattern, regex.REVERSE)

    def farthest(self, text: str, near: int, far: int) -> int:
        """The place closest to `far`, from `far` up to `near`, or else `near`."""
        # A search cannot see past its end, even to look ahead.
        if far > near:
            places = (match.start() for match in self._backwards.finditer(text, near, far + _LOOKAHEAD))
            return next((place for place in places if place <= far), near)
        match = self._forwards.search(text, far, near + _LOOKAHEAD)
        return min(match.start(), near) if match else near


_PARAGRAPHS, _SENTENCES, _LINES, WORDS = map(Boundary, (_PARAGRAPH, _SENTENCE, _LINE, _WORD))
PREFERENCES = {
    "paragraph": (_PARAGRAPHS, _SENTENCES, _LINES, WORDS),
    "sentence": (_SENTENCES, _LINES, WORDS),
    "word": (WORDS,),
    "token": (),
}
