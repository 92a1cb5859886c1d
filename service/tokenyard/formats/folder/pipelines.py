"""What each tokenizer class of `transformers` builds around a vocabulary."""

from collections.abc import Sequence
from typing import Any, Literal

from tokenyard import spec
from tokenyard.errors import ArtifactError
from tokenyard.formats.folder.settings import Settings
from tokenyard.formats.folder.vocabulary import Vocabulary
from tokenyard.formats.numbering import text_by_id
from tokenyard.formats.patterns import split_for
from tokenyard.formats.pieces import UNMARK_SPACES
from tokenyard.formats.tokenizer_json import ModelOptions, build_bpe
from tokenyard.formats.vocab_files import clip_spec

_MARK = spec.SPACE_MARK
_BYTE_LEVEL = (spec.ByteLevel(),)


def bert(vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    unknown = settings.token("unk_token")
    if unknown not in vocabulary.ids:
        raise ArtifactError(f"its unk_token {unknown!r} is not in its vocabulary. Check that the file is whole.")
    normalizer = spec.BertNormalizer(
        handle_chinese_chars=settings.option("tokenize_chinese_chars", True),
        strip_accents=settings.option("strip_accents", False) if settings.has("strip_accents") else None,
        lowercase=settings.option("do_lower_case", True),
    )
    return spec.Spec(
        model=spec.WordPiece(tokens=text_by_id(vocabulary.ids), unknown_id=vocabulary.ids[unknown]),
        normalizers=(normalizer,),
        pre_tokenizers=(spec.BertPreTokenizer(),),
        decoders=(spec.WordPieceDecoder(),),
    )


def gpt2(vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    return _bpe(vocabulary, (), (_byte_level(settings),))


def gpt_neox(vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    return _bpe(vocabulary, (spec.NFC(),), (_byte_level(settings),))


def cohere(vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    return _bpe(vocabulary, (spec.NFC(),), (spec.Digits(individual_digits=True), _byte_level(settings)))


def qwen(pattern: str, vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    return _bpe(vocabulary, (spec.NFC(),), (split_for(pattern)[0], _byte_level(settings, use_regex=False)))


def clip(vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    return clip_spec(vocabulary.ids, vocabulary.merges, settings.token("unk_token"))


def llama(vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    prefix = settings.option("add_prefix_space", True)
    scheme: Literal["always", "first"] = "always" if settings.option("legacy", False) else "first"
    metaspace = spec.Metaspace(prepend_scheme=scheme if prefix else "never", split=False)
    decoders = (*UNMARK_SPACES, spec.StripDecoder(" ", 1, 0)) if prefix else UNMARK_SPACES
    return _bpe(vocabulary, (), (metaspace,), decoders, fuse_unk=True, byte_fallback=True)


def gemma(vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    marking, split = spec.Replace(spec.Pattern(" "), _MARK), spec.Split(spec.Pattern(" "), "MergedWithPrevious")
    unknown = settings.token("unk_token")
    return _bpe(vocabulary, (marking,), (split,), UNMARK_SPACES, fuse_unk=True, byte_fallback=True, unk_token=unknown)


def t5(vocabulary: Vocabulary, _settings: Settings) -> spec.Spec:
    return _between_spaces(vocabulary, unknown_id=2, prefix=True)


def xlm_roberta(vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    return _between_spaces(vocabulary, unknown_id=3, prefix=settings.option("add_prefix_space", True))


def camembert(vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    unknown = settings.token("unk_token")
    unknown_id = next((id for id, (text, _) in enumerate(vocabulary.scored) if text == unknown), 0)
    return _between_spaces(vocabulary, unknown_id=unknown_id, prefix=settings.option("add_prefix_space", True))


def albert(vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    normalizers: list[spec.Normalizer] = [spec.Replace(spec.Pattern(quotes), '"') for quotes in ("``", "''")]
    normalizers += [] if settings.option("keep_accents", False) else [spec.NFKD(), spec.StripAccents()]
    normalizers += [spec.Lowercase()] if settings.option("do_lower_case", True) else []
    return _between_spaces(vocabulary, normalizers, unknown_id=1, prefix=settings.option("add_prefix_space", True))


def deberta_v2(vocabulary: Vocabulary, settings: Settings) -> spec.Spec:
    unknown = (settings.token("unk_token"), 0.0)
    unknown_id = vocabulary.scored.index(unknown) if unknown in vocabulary.scored else settings.option("unk_id", 1)
    normalizers: list[spec.Normalizer] = [spec.Lowercase()] if settings.option("do_lower_case", False) else []
    strip = spec.Strip(strip_left=False, strip_right=True)
    if vocabulary.charsmap:
        normalizers += [spec.Precompiled(vocabulary.charsmap), strip, spec.Replace(spec.Pattern(regex=" {2,}"), " ")]
    else:
        normalizers += [spec.Replace(spec.Pattern(regex=r"\s{2,}|[\n\r\t]"), " "), spec.NFC(), strip]
    metaspace = spec.Metaspace(prepend_scheme="always" if settings.option("add_prefix_space", True) else "first")
    return spec.Spec(
        model=_unigram(vocabulary, unknown_id),
        normalizers=tuple(normalizers),
        pre_tokenizers=(spec.Punctuation(), metaspace) if settings.option("split_by_punct", False) else (metaspace,),
        decoders=(metaspace,),
    )


def _byte_level(settings: Settings, *, use_regex: bool = True) -> spec.ByteLevel:
    return spec.ByteLevel(settings.option("add_prefix_space", False), use_regex=use_regex)


def _bpe(
    vocabulary: Vocabulary,
    normalizers: tuple[spec.Normalizer, ...],
    pre_tokenizers: tuple[spec.PreTokenizer, ...],
    decoders: tuple[spec.Decoder, ...] = _BYTE_LEVEL,
    **options: Any,
) -> spec.Spec:
    model = build_bpe(vocabulary.ids, vocabulary.merges, ModelOptions(**options), pre_tokenizers)
    return spec.Spec(model=model, normalizers=normalizers, pre_tokenizers=pre_tokenizers, decoders=decoders)


def _unigram(vocabulary: Vocabulary, unknown_id: int) -> spec.Unigram:
    if not 0 <= unknown_id < len(vocabulary.scored):
        raise ArtifactError(f"its vocabulary has no id {unknown_id} for unknown text. Check that the file is whole.")
    tokens, scores = [token.encode() for token, _ in vocabulary.scored], [score for _, score in vocabulary.scored]
    if max(map(abs, scores)) > 1e30:
        raise ArtifactError("its vocabulary has a score that is out of range. Use the publisher's file.")
    return spec.Unigram(tokens=tokens, scores=scores, unknown_id=unknown_id)


def _between_spaces(
    vocabulary: Vocabulary, normalizers: Sequence[spec.Normalizer] = (), *, unknown_id: int, prefix: bool
) -> spec.Spec:
    """A Unigram model that gets each word on its own."""
    metaspace = spec.Metaspace(prepend_scheme="always" if prefix else "never")
    charsmap = [spec.Precompiled(vocabulary.charsmap)] if vocabulary.charsmap else []
    return spec.Spec(
        model=_unigram(vocabulary, unknown_id),
        normalizers=(*normalizers, *charsmap),
        pre_tokenizers=(spec.WhitespaceSplit(), metaspace),
        decoders=(metaspace,),
    )
