"""Reads the parts of a pattern that stand for one character: escapes and bracketed classes."""

import re
from functools import cache, reduce
from operator import and_

from tokenyard.tokenizer.patterns.sets import CharSet, having, in_any_case, is_property, long_folds, union
from tokenyard.tokenizer.patterns.syntax import NotCompilableError

_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "v": "\v", "a": "\a", "e": "\x1b"}
# To Oniguruma, \x80 and above are bytes.
_ONIGURUMA_CODE = r"x\{([0-9a-fA-F]{1,6})\}|x([0-7][0-9a-fA-F])|u([0-9a-fA-F]{4})"
_TIKTOKEN_CODE = r"[xu]\{([0-9a-fA-F]{1,6})\}|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})"


@cache
def word_characters(oniguruma: bool, in_brackets: bool = False) -> CharSet:
    extra = "\u200c\u200d" if not oniguruma else "" if in_brackets else "²³¹¼½¾"
    return union([*map(having, ("Alphabetic", "M", "Nd", "Pc")), CharSet.of(extra)])


class ClassReader:
    def __init__(self, pattern: str, oniguruma: bool) -> None:
        self.pattern, self.oniguruma, self.at = pattern, oniguruma, 0
        self.flags: frozenset[str] = frozenset()

    def peek(self, expected: str) -> re.Match[str] | None:
        return re.compile(expected, re.DOTALL).match(self.pattern, self.at)

    def take(self, expected: str) -> re.Match[str] | None:
        if found := self.peek(expected):
            self.at = found.end()
        return found

    def expect(self, expected: str) -> re.Match[str]:
        if found := self.take(expected):
            return found
        raise NotCompilableError(f"its syntax at character {self.at} is not known")

    def character(self) -> str:
        if not self.take(r"\\"):
            return self.expect(".")[0]
        if found := self.take(_ONIGURUMA_CODE if self.oniguruma else _TIKTOKEN_CODE):
            if (code := int("".join(found.groups("")), 16)) > 0x10FFFF:
                raise NotCompilableError(f"{code:#x} is not a character")
            return chr(code)
        # To tiktoken, \< and \> are the edges of a word.
        escaped = self.expect("[tnrfvae]|[^0-9A-Za-z]" if self.oniguruma else "[tnrfvae]|[^0-9A-Za-z<>]")[0]
        return _CONTROLS.get(escaped, escaped)

    def named_set(self, in_brackets: bool = False) -> CharSet | None:
        r"""`\s`, `\p{L}` and their like."""
        if found := self.take(r"\\([sSdDwWhH])"):
            members = self._shorthand(found[1].lower(), in_brackets)
            return ~members if found[1].isupper() else members
        with_name = r"\\([pP])\{(\^?)([^}]*)\}" if self.oniguruma else r"\\([pP])()(\{[^}]*\}|[A-Z])"
        if not (found := self.take(with_name)):
            return None
        name = found[3] if self.oniguruma else re.sub(r"^\{((?i:script|sc|gc)=)?|\}$", "", found[3])
        if not is_property(name):
            raise NotCompilableError(f"the property {name} is not known")
        members = having(name) if self.oniguruma else self.cased(having(name))
        return ~members if (found[1] == "P") != bool(found[2]) else members

    def _shorthand(self, letter: str, in_brackets: bool) -> CharSet:
        if letter == "w":
            return word_characters(self.oniguruma, in_brackets)
        return having({"s": "White_Space", "d": "Nd", "h": "ASCII_Hex_Digit"}[letter])

    def bracketed(self, outermost: bool = True) -> CharSet:
        """What follows a `[`."""
        negated = self.take(r"\^")
        operands = [self._members()]
        while self.take("&&"):
            operands.append(self._members())
        self.expect(r"\]")
        if self.oniguruma:  # It adds the other cases once, at the end, and tiktoken at every step.
            members = reduce(and_, operands)
            members = self.cased(members, negated is None) if outermost else members
        else:
            members = reduce(and_, map(self.cased, operands))
        return ~members if negated else members

    def _members(self) -> CharSet:
        if (self.pattern.endswith("&&", 0, self.at) and self.peek(r"\]")) or self.peek("&&"):
            raise NotCompilableError("an intersection lacks a side")
        items = [self._item()]
        while not self.peek(r"\]|&&"):
            items.append(self._item())
        return union(items)

    def _item(self) -> CharSet:
        if self.peek(r"\[:" if self.oniguruma else r"\[:|--|~~"):
            raise NotCompilableError("it has a POSIX class, or a difference of classes")
        members = self.bracketed(outermost=False) if self.take(r"\[") else self.named_set(in_brackets=True)
        if members is not None:
            return members
        first = last = self.character()
        is_range = self.take(r"-(?!\])" if self.oniguruma else r"-(?![\]-])")
        if is_range and (self.peek(r"\[|&&") or (last := self.character()) < first):
            raise NotCompilableError("a range of characters is malformed")
        return CharSet((ord(first), ord(last) + 1))

    def cased(self, members: CharSet, may_be_long: bool = True) -> CharSet:
        if "i" not in self.flags:
            return members
        if self.oniguruma and may_be_long and any(letter in members for letter in long_folds()):
            raise NotCompilableError("it ignores the case of a letter that folds to several")
        return in_any_case(members)
