"""Where text may be cut for the cache: only where each side gets the same ids alone as together.

A rule sees the kinds of four characters in a row and decides on the gap in the middle, between `left` and `right`.
When it cannot be sure it says no, which costs a little speed and nothing else.
"""

from collections.abc import Collection
from functools import cache
from itertools import chain

from tokenyard import spec
from tokenyard.formats.spelling import BYTE_PIECES
from tokenyard.kernel.cutter import Cutter, kinds_side_by_side
from tokenyard.kernel.scanners import Kind, Shape
from tokenyard.kernel.vocabulary import Vocabulary
from tokenyard.tokenizer import unicode

_LETTERS = {Kind.UPPER, Kind.LOWER, Kind.UNCASED}
_SYMBOLS = {Kind.SYMBOL, Kind.APOSTROPHE, Kind.SLASH, Kind.MARK}
_WHITE = {Kind.SPACE, Kind.NEWLINE, Kind.BLANK}
_NO_WORD = _WHITE | {Kind.EDGE}
_NO_TOKEN = 0  # In a table of a vocabulary's characters, the default is for those that it lacks. Symbols are SPARE.


def _r50k(_: int, left: int, right: int, after: int) -> bool:
    if right in _WHITE:
        return left not in _WHITE or after not in _NO_WORD  # The last of a run goes with the next word, or alone.
    if left == Kind.SPACE or (left == Kind.APOSTROPHE and right in _LETTERS):
        return False
    return not any(left in group and right in group for group in (_LETTERS, _SYMBOLS, {Kind.DIGIT}))


def _cl100k(before: int, left: int, right: int, after: int) -> bool:
    if right == Kind.NEWLINE:
        return left in _LETTERS or left == Kind.DIGIT
    if right in _WHITE:
        return left not in _WHITE or after not in _NO_WORD
    if Kind.DIGIT in (left, right) or left == Kind.NEWLINE:
        return left != right
    if right in _LETTERS:  # A word takes the character before it, unless a run of symbols has.
        return left in _SYMBOLS and (before in _SYMBOLS or before == Kind.SPACE)
    return left in _LETTERS or left == Kind.BLANK


def _o200k(before: int, left: int, right: int, after: int) -> bool:
    if Kind.MARK in (left, right) and not (right in _WHITE or Kind.DIGIT in (left, right)):
        return False  # A mark is a letter or a symbol, by what came before.
    if right in _LETTERS and (before == Kind.MARK or (before == Kind.SLASH and left != Kind.SLASH)):
        return left == Kind.DIGIT
    if (left in _LETTERS and right == Kind.APOSTROPHE) or (left == Kind.NEWLINE and right == Kind.SLASH):
        return False
    if left == Kind.LOWER and right == Kind.UPPER:
        return before != Kind.APOSTROPHE
    return _cl100k(before, left, right, after)


@cache
def for_pattern(shape: Shape, whole_trailing_space: bool) -> Cutter:
    rule = {Shape.R50K: _r50k, Shape.CL100K: _cl100k, Shape.O200K: _o200k}[shape]
    return Cutter(unicode.kinds(), rule, whole_trailing_space)


def _runs(_: int, left: int, right: int, after: int) -> bool:
    if left == Kind.SPACE:  # A word keeps one space, to save a look-up.
        return right == Kind.SPACE and after not in _NO_WORD
    return left != right or left == Kind.UNCASED


@cache
def between_runs(set_apart: str | None) -> Cutter:
    """Cuts at white space, and around runs of the named set of characters."""
    apart = unicode.ranges(set_apart) if set_apart else []
    return Cutter(unicode.layered((apart, Kind.LOWER), (unicode.ranges("white"), Kind.SPACE)), _runs)


@cache
def before_bert_normalizer(options: spec.BertNormalizer) -> Cutter:
    """BERT's normalizer never reaches across a space or punctuation, so it too can run behind the cache."""
    spaces = (space for space in unicode.characters("white") if not unicode.members("bert_control")[space])
    kinds = unicode.layered(
        (unicode.ranges("punctuation"), Kind.LOWER),
        (unicode.ranges_of(spaces), Kind.SPACE),
        (unicode.BERT_IDEOGRAPHS if options.handle_chinese_chars else [], Kind.UNCASED),
    )
    return Cutter(kinds, _runs)


@cache
def before_marks(mark: str) -> Cutter:
    kinds = unicode.layered((unicode.ranges_of(f" {mark}"), Kind.SPACE))
    return Cutter(kinds, lambda _, left, right, after: right == Kind.SPACE)


def for_vocabulary(model: spec.AnyModel, vocabulary: Vocabulary, mark: str | None) -> Cutter | None:
    """For a model that takes whole texts: cuts between two kinds of character that no token has side by side."""
    if not isinstance(model, spec.Bpe | spec.Unigram) or model.byte_level:
        return None
    byte_ids = {id for id, token in enumerate(model.tokens) if token in BYTE_PIECES} if model.byte_fallback else set()
    if isinstance(model, spec.Bpe):
        merges_strangers = not {*byte_ids, model.unknown_id}.isdisjoint(chain.from_iterable(model.merges or ()))
        if model.prefix or model.suffix or model.end_of_word or model.ignore_merges or merges_strangers:
            return None
    letters = _single_characters(model.tokens, model.excluded)
    kind_of = {letter: unicode.kinds()[letter] or Kind.SPARE for letter in letters}
    if mark:
        kind_of[" "] = kind_of[mark] = Kind.SPACE if mark in letters else _NO_TOKEN
    kinds = unicode.layered(*((unicode.ranges_of(letter), kind) for letter, kind in kind_of.items()))
    skipped = model.excluded | (byte_ids if isinstance(model, spec.Bpe) else set())
    joined = kinds_side_by_side(vocabulary, kinds, skipped)
    if len(byte_ids) < 256:  # Unknown characters fuse, or vanish and let their neighbours merge.
        joined |= {pair for kind in Kind for pair in ((_NO_TOKEN, kind), (kind, _NO_TOKEN))}
    if isinstance(model, spec.Unigram) and model.unknown_id is not None and model.unknown_id not in model.excluded:
        unknown = model.tokens[model.unknown_id].decode() or "\0"  # Typed, it fuses with them too.
        joined |= {
            (left, right) for left in (_NO_TOKEN, kinds[unknown[-1]]) for right in (_NO_TOKEN, kinds[unknown[0]])
        }
    return Cutter(kinds, lambda _, left, right, after: (left, right) not in joined)


def _single_characters(tokens: Collection[bytes], excluded: Collection[int]) -> set[str]:
    short = (token.decode() for id, token in enumerate(tokens) if len(token) <= 4 and id not in excluded)
    return {token for token in short if len(token) == 1}
