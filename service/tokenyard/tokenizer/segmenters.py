"""Each tokenizer's rules for dividing text into segments, which are the cache's keys.

A boundary is safe only where the two sides get the same ids apart as together. A rule names the kinds of character on
each side of a gap, and sometimes those one further out. A gap that no rule accepts gets no boundary. That makes a
segment longer, and so less likely to be in the cache, but it never changes the ids.
"""

from collections.abc import Collection
from functools import cache
from itertools import chain

from tokenyard import spec
from tokenyard.formats.spelling import BYTE_PIECES
from tokenyard.kernel.core.vocabulary import Vocabulary
from tokenyard.kernel.engine.segmenter import Segmenter, adjacent_kinds
from tokenyard.kernel.stages.patterns import Kind, PatternFamily
from tokenyard.tokenizer import unicode

Kinds = Collection[int]

ANY = frozenset(Kind)
LETTER = {Kind.UPPER, Kind.LOWER, Kind.UNCASED}
SYMBOL = {Kind.SYMBOL, Kind.APOSTROPHE, Kind.SLASH, Kind.MARK}
DIGIT, SPACE, NEWLINE, BLANK = {Kind.DIGIT}, {Kind.SPACE}, {Kind.NEWLINE}, {Kind.BLANK}
WHITE = SPACE | NEWLINE | BLANK
VISIBLE = LETTER | SYMBOL | DIGIT
_NO_TOKEN = 0  # The kind of a character that the vocabulary lacks. Symbols, which usually have 0, get SPARE instead.


def _between(left: Kinds, right: Kinds, *, before: Kinds = ANY, after: Kinds = ANY) -> tuple[Kinds, ...]:
    return before, left, right, after


_CL100K_AND_O200K = [
    _between(WHITE, SPACE | BLANK, after=VISIBLE),  # The last of a run goes with the next word, or alone.
    _between(SYMBOL, SPACE | BLANK),
    _between(DIGIT, ANY - DIGIT),
    _between(SYMBOL | WHITE, DIGIT),
]
PATTERN_RULES = {
    PatternFamily.R50K: [
        _between(WHITE, WHITE, after=VISIBLE),
        _between(VISIBLE, WHITE),
        _between(NEWLINE | BLANK, VISIBLE),
        _between(LETTER | SYMBOL, DIGIT),
        _between(LETTER | DIGIT, SYMBOL),
        _between(DIGIT | SYMBOL - {Kind.APOSTROPHE}, LETTER),
    ],
    PatternFamily.CL100K: [
        *_CL100K_AND_O200K,
        _between(LETTER, ANY - LETTER),
        _between(NEWLINE, VISIBLE),
        _between(BLANK, SYMBOL),
        _between(SYMBOL, LETTER, before=SYMBOL | SPACE),  # A run has this symbol, so the word cannot take it.
    ],
    # Here a mark counts as a letter or a symbol depending on what came before it. Also, a word takes the contraction
    # after it, and newlines may take the slashes after them.
    PatternFamily.O200K: [
        *_CL100K_AND_O200K,
        _between(LETTER, ANY - LETTER - {Kind.MARK, Kind.APOSTROPHE}),
        _between(NEWLINE, VISIBLE - {Kind.SLASH}),
        _between({Kind.LOWER}, {Kind.UPPER}, before=ANY - {Kind.APOSTROPHE}),
        _between(SYMBOL - {Kind.MARK}, LETTER, before={Kind.SYMBOL, Kind.APOSTROPHE, Kind.SPACE}),
    ],
}
# For tables with three kinds besides the default: white space, runs set apart, and characters that stand alone.
_IN_RUNS, _ALONE = Kind.LOWER, Kind.UNCASED
_RUN_RULES = [
    _between(SPACE, SPACE, after=VISIBLE),  # A word keeps one space, to save a look-up.
    _between({Kind.SYMBOL}, ANY - {Kind.SYMBOL}),
    _between({_IN_RUNS}, ANY - {_IN_RUNS}),
    _between({_ALONE}, ANY),
]


@cache
def for_pattern(family: PatternFamily, whole_trailing_space: bool) -> Segmenter:
    return Segmenter(unicode.kinds(), PATTERN_RULES[family], whole_trailing_space)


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
    """For a model that takes whole texts: a boundary between two kinds that no token has side by side."""
    if not isinstance(model, spec.Bpe | spec.Unigram) or model.byte_level:
        return None
    byte_ids = {id for id, token in enumerate(model.tokens) if token in BYTE_PIECES} if model.byte_fallback else set()
    if isinstance(model, spec.Bpe):
        merges_fallbacks = not {*byte_ids, model.unknown_id}.isdisjoint(chain.from_iterable(model.merges or ()))
        if model.prefix or model.suffix or model.end_of_word or model.ignore_merges or merges_fallbacks:
            return None
    letters = _single_characters(model.tokens, model.excluded)
    kind_of = {letter: unicode.kinds()[letter] or Kind.SPARE for letter in letters}
    if spec.SPACE_MARK in letters:
        kind_of[spec.SPACE_MARK] = Kind.SPACE
    if mark:
        kind_of[" "] = kind_of[mark] = Kind.SPACE if mark in letters else _NO_TOKEN
    kinds = unicode.layered(*((unicode.ranges_of(letter), kind) for letter, kind in kind_of.items()))
    skipped = model.excluded | (byte_ids if isinstance(model, spec.Bpe) else set())
    joined = adjacent_kinds(vocabulary, kinds, skipped)
    if len(byte_ids) < 256:  # Unknown characters fuse, or vanish and let their neighbours merge.
        joined |= {pair for kind in Kind for pair in ((_NO_TOKEN, kind), (kind, _NO_TOKEN))}
    if isinstance(model, spec.Unigram) and model.unknown_id is not None and model.unknown_id not in model.excluded:
        unknown = model.tokens[model.unknown_id].decode() or "\0"  # Written in a text, it fuses with them too.
        joined |= {
            (left, right) for left in (_NO_TOKEN, kinds[unknown[-1]]) for right in (_NO_TOKEN, kinds[unknown[0]])
        }
    likeliest_first = (
        Kind.SPACE,
        Kind.SPARE,
        Kind.LOWER,
        _NO_TOKEN,
        Kind.UPPER,
        Kind.DIGIT,
        Kind.UNCASED,
        Kind.APOSTROPHE,
    )
    rules = [_between({left for left in Kind if (left, right) not in joined}, {right}) for right in likeliest_first]
    return Segmenter(kinds, rules)


def _single_characters(tokens: Collection[bytes], excluded: Collection[int]) -> set[str]:
    short = (token.decode() for id, token in enumerate(tokens) if len(token) <= 4 and id not in excluded)
    return {token for token in short if len(token) == 1}
