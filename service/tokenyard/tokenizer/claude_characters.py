"""How Claude treats each character, as ctok measured it (https://github.com/sanderland/ctok, MIT, by Sander Land).

ctok reads Unicode's properties from the Python that runs it and from `regex`. So do we, and the two therefore agree on
any one installation. A character that is newer than this Python's Unicode may count otherwise on a later Python.
"""

import unicodedata
from functools import cache

import regex

from tokenyard import spec
from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.stages.normalize import Replace, char_map
from tokenyard.kernel.stages.on_demand import OnDemand
from tokenyard.kernel.stages.text import Stage
from tokenyard.kernel.stages.word_marks import Trait
from tokenyard.tokenizer.matchers import matcher_for
from tokenyard.tokenizer.normalizers import normal_form_of


def _characters(*ranges: tuple[int, int]) -> str:
    return "".join(chr(code) for first, last in ranges for code in range(first, last + 1))


_CONTROLS = _characters((0x01, 0x08), (0x0B, 0x1F), (0x7F, 0x9F))
_PRIVATE_USE = (0xE000, 0xF8FF)
_SPACES = dict.fromkeys("\0\xa0\u1680\u2028\u2029\u202f\u205f" + _characters((0x2000, 0x200A)), " ")
_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}
_LAST_WITH_NORMAL_FORM = 0x2FFFF  # No later character decomposes or combines.

# Every character past U+FFFF is treated as an ideograph is, and has no traits.
_BASIC_PLANE = (0, 0xFFFF)
_IDEOGRAPH_BLOCKS = [(0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xAC00, 0xD7A3), (0xF900, 0xFAFF)]  # Hangul is among them.
_IDEOGRAPH_REPEATERS = "々〆〱〲〳〴〵〻〼"
_PUNCTUATION_BEYOND_ASCII = "£§«°·»།–—„†•…€№→−√─│└═█（"
_SYMBOLS_AMONG_IDEOGRAPHS = "〄〒〓〠〶〷〾〿"
_LETTERS_BY_USE = frozenset(_characters((0x16EE, 0x16F0), (0x2160, 0x2188), (0x24B6, 0x24E9), (0xA6E6, 0xA6EF)))
_ARABIC_DIGITS = _characters((0x660, 0x669), (0x6F0, 0x6F9))
_SELECTORS = _characters((0xFE00, 0xFE0F))
_SYRIAC_VOWELS = _characters((0x711, 0x711), (0x730, 0x73F))  # Marks that can start a word, as letters do.
_UNICODE_16_CAPITALS = {"\u1c89": "\u1c8a", "\ua7cb": "\u0264"}
_UNICODE_16_LETTERS = {*_UNICODE_16_CAPITALS, *_UNICODE_16_CAPITALS.values()}
_NEVER_LOWERED = "İϴ"


@cache
def normalizer(folds_quotes: bool) -> Stage:
    replaced = dict.fromkeys(_CONTROLS, "") | _SPACES | (_QUOTES if folds_quotes else {})
    # The order matters: Thai's SARA AM is composed across a control character, but not across one for private use.
    return OnDemand(
        [
            _nfc(),
            (char_map((ord(old), ord(old), new) for old, new in replaced.items()), replaced),
            (Replace(matcher_for(spec.Pattern(string="\u0e4d\u0e32")), "\u0e33"), "\u0e4d"),
            (char_map([(*_PRIVATE_USE, "")]), _characters(_PRIVATE_USE)),
        ]
    )


@cache
def _nfc() -> tuple[Stage, set[str]]:
    """The stage, and the characters without which it changes nothing."""
    every = _characters((0, _LAST_WITH_NORMAL_FORM))
    decomposing = [character for character in every if not unicodedata.is_normalized("NFD", character)]
    marks = list(filter(unicodedata.combining, every))
    changing = {character for character in decomposing if not unicodedata.is_normalized("NFC", character)}
    joining = {part for character in decomposing for part in unicodedata.normalize("NFD", character)[1:]}
    return normal_form_of("NFC", decomposing, marks), {*marks, *changing, *joining}


@cache
def lowercase() -> CharTable:
    return CharTable((ord(old), ord(old), ord(new)) for old in _all_but_ideographs() if (new := _lowered(old)) != old)


@cache
def traits() -> CharTable:
    characters = _all_but_ideographs()
    marks = frozenset(regex.findall(r"\p{M}", characters))
    vowel_marks = frozenset(regex.findall(r"\p{Alphabetic}", "".join(marks)))
    return CharTable((ord(each), ord(each), _traits(each, each in marks, each in vowel_marks)) for each in characters)


def _all_but_ideographs() -> str:
    """Ideographs have no traits, but an unassigned character in one of their blocks is a symbol."""
    ideographs = set(filter(str.isalpha, _characters(*_IDEOGRAPH_BLOCKS) + _IDEOGRAPH_REPEATERS))
    return "".join(character for character in _characters(_BASIC_PLANE) if character not in ideographs)


def _traits(character: str, is_mark: bool, is_vowel_mark: bool) -> int:
    category = unicodedata.category(character)
    if character in _SELECTORS:
        return Trait.SELECTOR | Trait.EDGE
    is_symbol = (is_mark and not is_vowel_mark) or _is_symbol(character, category)
    if category[0] == "L" or is_vowel_mark or character in _LETTERS_BY_USE or character in _UNICODE_16_LETTERS:
        return Trait.LETTER | _letter_traits(character, category) | (Trait.EDGE if is_symbol else 0)
    if category[0] == "Z" or character in "\t\n":
        return Trait.WHITE
    if category == "Nd":
        if character.isascii():
            return Trait.DIGIT | Trait.DECIMAL
        return (Trait.DIGIT if character in _ARABIC_DIGITS else Trait.NUMERAL) | Trait.DECIMAL | Trait.NUMBER_EDGE
    if category == "No":
        return Trait.NUMERAL | Trait.OTHER_NUMBER | Trait.NUMBER_EDGE
    if not is_symbol:
        return 0
    is_punctuation = character.isascii() or character in _PUNCTUATION_BEYOND_ASCII
    return (Trait.PUNCTUATION if is_punctuation else Trait.SYMBOL) | Trait.EDGE


def _is_symbol(character: str, category: str) -> bool:
    if "\u3001" <= character <= "\u303f" and (category[0] == "P" or character in _SYMBOLS_AMONG_IDEOGRAPHS):
        return False
    return category[0] in "PS" or category in ("Cf", "Cn")


def _letter_traits(letter: str, category: str) -> int:
    if letter == "ẞ":
        return Trait.NO_CASE_MARK
    if letter in _UNICODE_16_CAPITALS or (letter.isupper() and _lowered(letter) != letter):
        return Trait.CAPITAL
    if unicodedata.combining(letter) and letter not in _SYRIAC_VOWELS:
        return Trait.ACCENT | Trait.NO_ALL_CAPS
    return Trait.NO_ALL_CAPS if category[0] in "LM" or letter.islower() or letter in _UNICODE_16_LETTERS else 0


def _lowered(character: str) -> str:
    return character if character in _NEVER_LOWERED else _UNICODE_16_CAPITALS.get(character, character.lower())
