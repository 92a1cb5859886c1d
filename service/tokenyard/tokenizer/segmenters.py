"""Rules for dividing text into segments, the cache's keys, where there is no split pattern to derive them from.

A boundary is safe only where the two sides get the same ids apart as together. A rule names the kinds of character on
each side of a gap, and sometimes those one further out. A gap that no rule accepts gets no boundary. That makes a
segment longer, and so less likely to be in the cache, but it never changes the ids.
"""

from collections.abc import Collection
from enum import IntEnum, auto
from functools import cache
from itertools import chain, product
from string import digits, punctuation

from tokenyard import spec
from tokenyard.formats.spelling import BYTE_PIECES
from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.core.vocabulary import Vocabulary
from tokenyard.kernel.engine.segmenter import EDGE, Segmenter, windows_in_tokens
from tokenyard.tokenizer import unicode
from tokenyard.tokenizer.rule_fitting import fit_rules, usual_text

Kinds = Collection[int]


class Kind(IntEnum):
    OTHER = 0  # For `for_vocabulary`, a character that is no token.
    SYMBOL = auto()
    ASCII_SYMBOL = auto()
    APOSTROPHE = auto()
    SLASH = auto()
    UPPER = auto()
    LOWER = auto()
    UNCASED = auto()
    MARK = auto()
    NUMBER = auto()
    ASCII_DIGIT = auto()
    SPACE = auto()
    NEWLINE = auto()
    BLANK = auto()  # Any other white space.


ANY = frozenset([*Kind, EDGE])
SPACE = {Kind.SPACE}


def _between(left: Kinds, right: Kinds, *, before: Kinds = ANY, after: Kinds = ANY) -> tuple[Kinds, ...]:
    return before, left, right, after


# For tables with three kinds besides the default: white space, runs set apart, and characters that stand alone.
_IN_RUNS, _ALONE = Kind.LOWER, Kind.UNCASED
_RUN_RULES = [
    _between(SPACE, SPACE, after={Kind.OTHER, _IN_RUNS, _ALONE}),  # A word keeps one space, to save a look-up.
    _between({Kind.OTHER}, ANY - {Kind.OTHER}),
    _between({_IN_RUNS}, ANY - {_IN_RUNS}),
    _between({_ALONE}, ANY),
]


@cache
def _usual_kinds() -> CharTable:
    return unicode.layered(
        (unicode.ranges("upper"), Kind.UPPER),
        (unicode.ranges("lower"), Kind.LOWER),
        (unicode.ranges("uncased"), Kind.UNCASED),
        (unicode.ranges("mark"), Kind.MARK),
        (unicode.ranges("number"), Kind.NUMBER),
        (unicode.ranges_of(digits), Kind.ASCII_DIGIT),
        (unicode.ranges_of(punctuation), Kind.ASCII_SYMBOL),
        (unicode.ranges("white"), Kind.BLANK),
        (unicode.ranges_of(" "), Kind.SPACE),
        (unicode.ranges_of("\r\n"), Kind.NEWLINE),
        (unicode.ranges_of("'"), Kind.APOSTROPHE),
        (unicode.ranges_of("/"), Kind.SLASH),
    )


@cache
def between_runs(set_apart: str | None) -> Segmenter:
    """Puts boundaries at white space, and around runs of the named set of characters."""
    apart = unicode.ranges(set_apart) if set_apart else []
    return Segmenter(unicode.layered((apart, _IN_RUNS), (unicode.ranges("white"), Kind.SPACE)), _RUN_RULES)


@cache
def before_bert_normalizer(options: spec.BertNormalizer) -> Segmenter:
    """BERT's normalizer never reaches across a space or punctuation, so it too can run behind the cache."""
    spaces = (space for space in unicode.characters("white") if not unicode.members("bert_control")[space])
    kinds = unicode.layered(
        (unicode.ranges("punctuation"), _IN_RUNS),
        (unicode.ranges_of(spaces), Kind.SPACE),
        (unicode.BERT_IDEOGRAPHS if options.handle_chinese_chars else [], _ALONE),
    )
    return Segmenter(kinds, _RUN_RULES)


@cache
def before_marks(mark: str) -> Segmenter:
    kinds = unicode.layered((unicode.ranges_of(f" {mark}"), Kind.SPACE))
    return Segmenter(kinds, [_between(ANY, SPACE)])


def for_vocabulary(model: spec.AnyModel, vocabulary: Vocabulary, mark: str | None) -> Segmenter | None:
    """For a model that takes whole texts: a boundary in each gap that no token can span, by the kinds around it."""
    if not isinstance(model, spec.Bpe | spec.Unigram) or model.byte_level:
        return None
    byte_ids = {id for id, token in enumerate(model.tokens) if token in BYTE_PIECES} if model.byte_fallback else set()
    if isinstance(model, spec.Bpe):
        merges_fallbacks = not {*byte_ids, model.unknown_id}.isdisjoint(chain.from_iterable(model.merges or ()))
        if model.prefix or model.suffix or model.end_of_word or model.ignore_merges or merges_fallbacks:
            return None
    letters = _single_characters(model.tokens, model.excluded)
    kind_of = {letter: _usual_kinds()[letter] or Kind.SYMBOL for letter in letters}
    if spec.SPACE_MARK in letters:
        kind_of[spec.SPACE_MARK] = Kind.SPACE
    if mark:
        kind_of[" "] = kind_of[mark] = Kind.SPACE if mark in letters else Kind.OTHER
    kinds = unicode.layered(*((unicode.ranges_of(letter), kind) for letter, kind in kind_of.items()))
    skipped = model.excluded | (byte_ids | _never_merged(model) if isinstance(model, spec.Bpe) else set())
    joined: set[tuple[int, int]] = set()
    if len(byte_ids) < 256:  # Unknown characters fuse, or vanish and let their neighbours merge.
        joined |= {pair for kind in Kind for pair in ((Kind.OTHER, kind), (kind, Kind.OTHER))}
    if isinstance(model, spec.Unigram) and model.unknown_id is not None and model.unknown_id not in model.excluded:
        unknown = model.tokens[model.unknown_id].decode() or "\0"  # Written in a text, it fuses with them too.
        joined |= {
            (left, right) for left in (Kind.OTHER, kinds[unknown[-1]]) for right in (Kind.OTHER, kinds[unknown[0]])
        }
    spanned = windows_in_tokens(vocabulary, kinds, skipped) + [(EDGE, *pair, EDGE) for pair in joined]
    safe = dict.fromkeys(product(range(EDGE + 1), range(len(Kind)), range(len(Kind))), -1)
    for before, left, right, after in spanned:  # Beyond a token's edge, the text may have anything.
        for kind in ANY if before == EDGE else [before]:
            safe[kind, left, right] &= 0 if after == EDGE else ~(1 << after)
    text = usual_text().replace(" ", spec.SPACE_MARK) if spec.SPACE_MARK in letters else usual_text()
    return Segmenter(kinds, fit_rules(safe, kinds, text))


def _never_merged(model: spec.Bpe) -> set[int]:
    """Tokens that no merge makes, such as Gemma's `<table>`. They never span a gap."""
    if model.merges is None:
        return set()
    tokens = model.tokens
    made = {tokens[left] + tokens[right] for left, right in model.merges}
    return {id for id, token in enumerate(tokens) if token not in made} - model.frozen_ids


def _single_characters(tokens: Collection[bytes], excluded: Collection[int]) -> set[str]:
    short = (token.decode() for id, token in enumerate(tokens) if len(token) <= 4 and id not in excluded)
    return {token for token in short if len(token) == 1}
