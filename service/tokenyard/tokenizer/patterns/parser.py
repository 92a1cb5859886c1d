"""Reads a pattern in either dialect: Oniguruma's, for `tokenizer.json`, or tiktoken's.

Whatever it is not sure of raises `NotCompilableError`, and is left to the `regex` module to run or to refuse.
"""

from tokenyard.tokenizer.patterns import syntax
from tokenyard.tokenizer.patterns.classes import ClassReader, word_characters
from tokenyard.tokenizer.patterns.sets import EVERYTHING, CharSet, long_folds
from tokenyard.tokenizer.patterns.syntax import Char, Look, Node, NotCompilableError, Repeat, choice, series

_NEWLINE = CharSet.of("\n")
_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_COUNT = r"[?*+]|\{(?=,?[0-9])([0-9]{0,6})(,?)([0-9]{0,6})\}"


def parse(pattern: str, oniguruma: bool) -> Node:
    parser = _Parser(pattern, oniguruma)
    tree = parser.alternatives()
    parser.expect(r"\Z")
    return tree


class _Parser(ClassReader):
    _folded = ""  # The last few letters read while ignoring case.

    def alternatives(self) -> Node:
        options = [self._series()]
        while self.take(r"\|"):
            self._folded = ""
            options.append(self._series())
        return choice(*options)

    def _series(self) -> Node:
        parts = []
        while not self.peek(r"[|)]|\Z"):
            if not self._take_flags(r"\)"):
                parts.append(self._counted(self._atom()))
            elif self.oniguruma:  # It reads `a(?i)b|c` as `a(?i:b|c)`.
                parts.append(self.alternatives())
        return series(*parts)

    def _take_flags(self, ending: str) -> bool:
        known = "[im]*" if self.oniguruma else "[ims]*"
        if found := self.take(rf"\(\?({known})-?({known}){ending}"):
            self.flags = (self.flags | {*found[1]}) - {*found[2]}
        return found is not None

    def _counted(self, node: Node) -> Node:
        while found := self.take(_COUNT):
            least, most = _COUNTS.get(found[0]) or (int(found[1] or 0), int(found[3]) if found[3] else None)
            braces, exact = found[0] not in _COUNTS, found[2] == ""
            if most is not None and most < least:
                raise NotCompilableError("a count runs backwards")
            node = Repeat(node, least, least if exact else most)
            # To Oniguruma, the `?` of `{2}?` and the `+` of `{1,3}+` are further counts.
            if not (self.oniguruma and exact) and self.take(r"\?"):
                node = Repeat(node.body, node.least, node.most, lazy=True)
            elif not (self.oniguruma and braces) and self.take(r"\+"):
                node = syntax.possessive(node)
            if not self.oniguruma:
                break
        return node

    def _atom(self) -> Node:
        if self.peek(r"\("):
            outer_flags = self.flags
            node = self._group()
            self.flags = outer_flags
            self.expect(r"\)")
            return node
        if found := self.take(r"[$^]|\\[AzbB]"):
            return self._anchor(found[0])
        if self.take(r"\."):
            return Char(EVERYTHING if ("m" if self.oniguruma else "s") in self.flags else ~_NEWLINE)
        if (members := self.bracketed() if self.take(r"\[") else self.named_set()) is not None:
            self._folded = ""
            return Char(members)
        if self.peek(r"[?*+]|\{[0-9,]"):
            raise NotCompilableError("a count is malformed, or follows nothing")
        return self._letter(self.character())

    def _group(self) -> Node:
        if found := self.take(r"\(\?(<?)([=!])"):
            test = syntax.looking(self.alternatives(), behind=bool(found[1]))
            return test if found[2] == "=" else syntax.negated(test)
        if self.take(r"\(\?>"):
            return syntax.possessive(self.alternatives())
        if not self._take_flags(":"):
            self.expect(r"\((?![?*])|\(\?P?<[A-Za-z_]\w*>")
        return self.alternatives()

    def _anchor(self, anchor: str) -> Node:
        by_line = self.oniguruma or "m" in self.flags
        if anchor in (r"\b", r"\B"):
            boundary = syntax.word_boundary(word_characters(self.oniguruma))
            return boundary if anchor == r"\b" else syntax.negated(boundary)
        if anchor == "^" and by_line:
            return syntax.line_start(also_at_end=not self.oniguruma)
        if anchor == "$" and by_line:
            return Look(_NEWLINE, at_edge=True)
        return syntax.TEXT_START if anchor in ("^", r"\A") else syntax.TEXT_END

    def _letter(self, letter: str) -> Node:
        if self.oniguruma and "i" in self.flags:
            self._folded = self._folded[-2:] + letter.casefold()
            if self._folded.endswith(tuple(long_folds().values())):
                raise NotCompilableError("it ignores the case of letters that one letter folds to, as ß does to ss")
        return Char(self.cased(CharSet.of(letter)))
