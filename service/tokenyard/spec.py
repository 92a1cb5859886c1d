"""A frozen description of a tokenizer, whatever file it came from.

Components carry the names and fields that they have in `tokenizer.json`, so that format reads and writes them as
they are. The few that it lacks say so.
"""

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from msgspec import Struct, field

Algorithm = Literal["word", "bpe", "byte-bpe", "sentencepiece-bpe", "wordpiece", "unigram"]
Behavior = Literal["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]

SPACE_MARK = "▁"
MAX_VOCAB_SIZE = 1 << 22


class Component(Struct, frozen=True, forbid_unknown_fields=True, tag_field="type", tag=True):
    pass


class Pattern(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A literal string, or a regular expression in the dialect of `tokenizers` (Oniguruma)."""

    string: str | None = field(default=None, name="String")
    regex: str | None = field(default=None, name="Regex")


# Normalizers


class NFC(Component, frozen=True):
    pass


class NFD(Component, frozen=True):
    pass


class NFKC(Component, frozen=True):
    pass


class NFKD(Component, frozen=True):
    pass


class Lowercase(Component, frozen=True):
    pass


class StripAccents(Component, frozen=True):
    pass


class Strip(Component, frozen=True):
    strip_left: bool
    strip_right: bool


class Replace(Component, frozen=True):
    pattern: Pattern
    content: str


class Prepend(Component, frozen=True):
    prepend: str


class BertNormalizer(Component, frozen=True):
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None  # None follows `lowercase`.
    lowercase: bool = True


class Precompiled(Component, frozen=True):
    """SentencePiece's character map as `tokenizers` applies it, a grapheme at a time."""

    precompiled_charsmap: bytes


class SentencePieceNormalizer(Component, frozen=True):
    """The whole normalizer of a `.model` file. Not in `tokenizer.json`."""

    charsmap: bytes
    add_dummy_prefix: bool
    remove_extra_whitespaces: bool
    protected: tuple[bytes, ...]


Normalizer = (
    NFC | NFD | NFKC | NFKD | Lowercase | StripAccents | Strip | Replace | Prepend | BertNormalizer | Precompiled
)


# Pre-tokenizers


class ByteLevel(Component, frozen=True):
    """As a pre-tokenizer, `use_regex` splits as GPT-2 does. Also a decoder."""

    add_prefix_space: bool = False
    trim_offsets: bool = True
    use_regex: bool = True


class Split(Component, frozen=True):
    pattern: Pattern
    behavior: Behavior = "Isolated"
    invert: bool = False


class TiktokenSplit(Component, frozen=True):
    """Keeps the matches of a regular expression in tiktoken's dialect. Not in `tokenizer.json`."""

    regex: str


class Digits(Component, frozen=True):
    individual_digits: bool = False


class Punctuation(Component, frozen=True):
    behavior: Behavior = "Isolated"


class Whitespace(Component, frozen=True):
    """Runs of word characters and runs of punctuation, without the space between them."""


class WhitespaceSplit(Component, frozen=True):
    pass


class BertPreTokenizer(Component, frozen=True):
    pass


class Metaspace(Component, frozen=True):
    """Writes spaces as `replacement`. Also a decoder."""

    replacement: str = SPACE_MARK
    prepend_scheme: Literal["always", "first", "never"] = "always"
    split: bool = True


PreTokenizer = ByteLevel | Split | Digits | Punctuation | Whitespace | WhitespaceSplit | BertPreTokenizer | Metaspace


# Decoders


class WordPieceDecoder(Component, frozen=True, tag="WordPiece"):
    prefix: str = "##"
    cleanup: bool = True


class BPEDecoder(Component, frozen=True):
    suffix: str = "</w>"


class ByteFallback(Component, frozen=True):
    pass


class Fuse(Component, frozen=True):
    pass


class StripDecoder(Component, frozen=True, tag="Strip"):
    content: str
    start: int
    stop: int


class SentencePieceDecoder(Component, frozen=True):
    """The whole decoder of a `.model` file. Not in `tokenizer.json`."""

    unknown_surface: str
    strip_leading: Literal["none", "one", "all"]


Decoder = ByteLevel | Metaspace | Replace | WordPieceDecoder | BPEDecoder | ByteFallback | Fuse | StripDecoder


# Models


class ModelSpec(Struct, frozen=True, kw_only=True):
    """What `tokenizer.json` calls the model: the algorithm that turns a word into tokens, and its vocabulary."""

    tokens: Sequence[bytes]
    """Each id's text as UTF-8, or its raw bytes in a byte-level model. Empty where the ids have a gap."""
    unknown_id: int | None = None
    byte_level: bool = False
    excluded: frozenset[int] = frozenset()
    """Ids that never match text, such as SentencePiece's control and byte pieces."""


class WordLevel(ModelSpec, frozen=True, kw_only=True):
    pass


class WordPiece(ModelSpec, frozen=True, kw_only=True):
    prefix: str = "##"
    max_word_chars: int = 100


class Unigram(ModelSpec, frozen=True, kw_only=True):
    scores: Sequence[float]
    byte_fallback: bool = False
    unknown_score: float | None = None  # None: the lowest score, less 10.
    float32: bool = False  # `sentencepiece` adds scores in float32, `tokenizers` in float64.


class Bpe(ModelSpec, frozen=True, kw_only=True):
    merges: Sequence[tuple[int, int]] | None = None
    """Pairs of ids, the first to merge first. With None, any two tokens that spell a third merge, by its rank."""
    ranks: Sequence[int] | None = None  # Each token's rank when `merges` is None; by default its id.
    ignore_merges: bool = False  # A word that is in the vocabulary is that token.
    byte_fallback: bool = False
    fuse_unknown: bool = False
    prefix: str = ""  # Joined to every character of a word but the first.
    suffix: str = ""  # Joined to the last.
    end_of_word: str = ""  # The textbook form: a symbol of its own after each word.
    frozen_ids: frozenset[int] = frozenset()  # SentencePiece's user-defined pieces: matched whole, never merged.


class ClaudePieces(Unigram, frozen=True, kw_only=True):
    """Claude's tokens, whose true ids are not known, and how a text is prepared. Not in `tokenizer.json`."""

    scores: Sequence[float] = ()  # All are equal, so the split with the fewest tokens wins.
    folds_quotes: bool  # Curly quotes become straight.
    min_all_caps: int | None  # From this length, a word in capitals is a mark and its lowercase. None: never.


AnyModel = WordLevel | WordPiece | Unigram | Bpe


class AddedToken(Struct, frozen=True):
    id: int
    content: str
    special: bool = True
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False


class Slot(Struct, frozen=True):
    """One place in a template: the first text, the second, or the id of a wrapping token."""

    content: Literal["A", "B"] | int
    type_id: int = 0


Template = tuple[Slot, ...]


class Wrapping(Struct, frozen=True):
    """How texts become a model's input: the ids around them, and whether offsets leave out a token's spaces."""

    single: Template = (Slot("A"),)
    pair: Template | None = (Slot("A"), Slot("B", 1))  # None: the file's is missing or damaged.
    trim_offsets: bool = False
    keeps_prefix_space: bool = False
    pad_id: int | None = None

    @property
    def before(self) -> tuple[int, ...]:
        return _leading_ids(self.single)

    @property
    def after(self) -> tuple[int, ...]:
        return _leading_ids(self.single[len(self.before) + 1 :])


def _leading_ids(slots: Template) -> tuple[int, ...]:
    return tuple(int(slot.content) for slot in takewhile(lambda slot: slot.content != "A", slots))


class Spec(Struct, frozen=True, kw_only=True):
    model: AnyModel
    added_tokens: tuple[AddedToken, ...] = ()
    normalizers: tuple[Normalizer | SentencePieceNormalizer, ...] = ()
    pre_tokenizers: tuple[PreTokenizer | TiktokenSplit, ...] = ()
    wrapping: Wrapping = Wrapping()
    decoders: tuple[Decoder | SentencePieceDecoder, ...] | None = None  # None joins tokens with spaces.

    @property
    def algorithm(self) -> Algorithm:
        match self.model:
            case WordLevel():
                return "word"
            case WordPiece():
                return "wordpiece"
            case Unigram():
                return "unigram"
        if self.model.byte_level or any(isinstance(step, ByteLevel) for step in self.pre_tokenizers):
            return "byte-bpe"
        marks_spaces = any(isinstance(step, Metaspace) for step in self.pre_tokenizers) or any(
            isinstance(step, Replace) and step.content == SPACE_MARK for step in self.normalizers
        )
        return "sentencepiece-bpe" if marks_spaces else "bpe"
