"""Each of llama.cpp's tokenizer models, as a `Spec` that gives llama.cpp's ids."""

import math
from typing import Any

from tokenyard import spec
from tokenyard.errors import ArtifactError, UnsupportedError
from tokenyard.formats.gguf.metadata import Metadata
from tokenyard.formats.gguf.pre_tokenizers import NEWLINE_RUNS, find_pre_tokenizer
from tokenyard.formats.gguf.tokens import PREFIX, Tokens
from tokenyard.formats.numbering import bytes_by_id, text_by_id
from tokenyard.formats.pieces import MARK_SPACES, UNMARK_SPACES, Kind, check_merges, float32, ranks_by_score
from tokenyard.formats.wrappings import like_bert, like_t5

# The supported models, and the ids that each assumes where the file gives none. The spelling is GGUF's.
_DEFAULT_IDS: dict[str, dict[str, int]] = {
    "gpt2": {"bos": 11, "eos": 11},
    "gemma4": {},
    "llama": {"unknown": 0, "bos": 1, "eos": 2},
    "t5": {"padding": 0, "eos": 1, "unknown": 2},
    "bert": {"padding": 0, "unknown": 100, "bos": 101, "seperator": 102, "mask": 103},
}
_ROLES = {"bos": "bos", "eos": "eos", "unk": "unknown", "sep": "seperator", "pad": "padding", "mask": "mask"}
_TEMPLATE = "tokenizer.chat_template"

_BERT_DROPPED = r"\x{0}-\x{8}\x{e}-\x{1f}\x{7f}-\x{84}\x{86}-\x{9f}\x{fffd}\p{Cf}\p{Co}"
_BERT_SINGLES = (
    r"[\p{P}$+<=>^`|~\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{20000}-\x{2a6df}\x{2a700}-\x{2b81f}"
    r"\x{2b920}-\x{2ceaf}\x{2f800}-\x{2fa1f}]"
)
_FIRST_SYLLABLE, _FIRST_CONSONANT, _CONSONANTS, _SYLLABLES_EACH = 0xAC00, 0x1100, 19, 588


def read_gguf(metadata: Metadata) -> spec.Spec:
    model = _model_name(metadata)
    read = {"gpt2": _bpe, "gemma4": _bpe, "llama": _sentencepiece_bpe, "t5": _unigram, "bert": _wordpiece}[model]
    return read(metadata, Tokens(metadata, _DEFAULT_IDS[model]))


def tokenizer_config(metadata: Metadata) -> dict[str, Any]:
    """The file's chat templates and named tokens, as `tokenizer_config.json` would hold them."""
    tokens = Tokens(metadata, _DEFAULT_IDS[_model_name(metadata)])
    ids = {f"{name}_token": tokens.role(role) for name, role in _ROLES.items()}
    templates = [
        {"name": key.removeprefix(_TEMPLATE).removeprefix(".") or "default", "template": metadata.text(key)}
        for key in metadata
        if key == _TEMPLATE or key.startswith(f"{_TEMPLATE}.")
    ]
    named = {name: tokens.texts[id] for name, id in ids.items() if id is not None}
    return {**named, "chat_template": [entry for entry in templates if entry["template"]] or None}


def _model_name(metadata: Metadata) -> str:
    model = metadata.text(PREFIX + "model")
    if model in ("", "none", "no_vocab"):
        raise ArtifactError(
            "this GGUF file holds no tokenizer. Add the language model itself: of a split model, the first part."
        )
    if model not in _DEFAULT_IDS:
        raise UnsupportedError(
            f"its tokenizer model {model[:100]!r} is not supported. Those that are: {', '.join(_DEFAULT_IDS)}. "
            "Add the model's tokenizer.json instead."
        )
    return model


def _flag(metadata: Metadata, name: str, default: bool) -> bool:
    return metadata.get(PREFIX + name, bool, default)


def _wrapping(
    metadata: Metadata, tokens: Tokens, adds_bos: bool, adds_eos: bool, adds_sep: bool = False
) -> spec.Wrapping:
    """A pair is joined as llama.cpp joins a reranker's query and document."""
    separator = tokens.role("seperator") if _flag(metadata, "add_sep_token", adds_sep) else None
    return like_t5(
        [tokens.required_role("bos")] if adds_bos else [],
        [tokens.required_role("eos")] if adds_eos else [],
        [] if separator is None else [separator],
    )


def _bpe(metadata: Metadata, tokens: Tokens) -> spec.Spec:
    name = "gemma4" if _model_name(metadata) == "gemma4" else metadata.text(PREFIX + "pre") or "default"
    pre = find_pre_tokenizer(name)
    merges = _merges(metadata, tokens)
    adds_bos = pre.always_adds_bos or _flag(metadata, "add_bos_token", pre.adds_bos)
    wrapping = _wrapping(metadata, tokens, adds_bos, _flag(metadata, "add_eos_token", False), pre.adds_sep)
    if pre.byte_level:
        raw, excluded = bytes_by_id(tokens.ids)
        merges = [pair for pair in merges if excluded.isdisjoint(pair)]
        return spec.Spec(
            model=spec.Bpe(
                tokens=raw, excluded=excluded, merges=merges, byte_level=True, ignore_merges=pre.ignore_merges
            ),
            added_tokens=tokens.added(),
            pre_tokenizers=(*map(_split, pre.patterns), *_without_missing_bytes(raw), spec.ByteLevel(use_regex=False)),
            wrapping=wrapping,
            decoders=(spec.ByteLevel(),),
        )
    # Splitting at line breaks makes whole lines the cache's keys, and changes nothing unless a token spans one.
    spans_lines = any("\n" in text and text.strip("\n") for text in tokens.texts)
    return spec.Spec(
        model=spec.Bpe(tokens=text_by_id(tokens.ids), merges=merges, byte_fallback=True),
        added_tokens=tokens.added(),
        pre_tokenizers=(MARK_SPACES, _split(NEWLINE_RUNS)) if spans_lines else (MARK_SPACES,),
        wrapping=wrapping,
        decoders=UNMARK_SPACES,
    )


def _merges(metadata: Metadata, tokens: Tokens) -> list[tuple[int, int]]:
    """Of a merge that is listed twice, the first counts. One with a part that is no token can never apply."""
    listed = metadata.texts(PREFIX + "merges")
    if not listed:
        raise ArtifactError(f"it is a BPE, and has no {PREFIX}merges. Convert the model again.")
    pairs = []
    for merge in dict.fromkeys(listed):
        gap = merge.find(" ", 1)
        left, right = tokens.ids.get(merge[:gap]), tokens.ids.get(merge[gap + 1 :])
        if gap > 0 and left is not None and right is not None:
            pairs.append((left, right))
    return pairs


def _without_missing_bytes(tokens: list[bytes]) -> list[spec.Split]:
    """Some vocabularies lack a few control codes. llama.cpp drops those, but does not merge across them."""
    missing = sorted({bytes([byte]) for byte in range(128)}.difference(tokens))
    codes = "".join(rf"\x{{{ord(byte):x}}}" for byte in missing)
    return [spec.Split(spec.Pattern(regex=f"[{codes}]"), "Removed")] if missing else []


def _split(regex: str) -> spec.Split:
    return spec.Split(spec.Pattern(regex=regex))


def _checked_scores(tokens: Tokens) -> list[float]:
    if not math.isfinite(sum(tokens.scores)):
        raise ArtifactError("it has a score that is no number. Convert the model again.")
    return tokens.scores


def _sentencepiece_bpe(metadata: Metadata, tokens: Tokens) -> spec.Spec:
    """Unlike `sentencepiece`, llama.cpp does not normalize, and merges unused and user-defined pieces like any."""
    excluded = frozenset(tokens.of_kind(Kind.UNKNOWN, Kind.CONTROL, Kind.BYTE))
    check_merges([text for id, text in enumerate(tokens.texts) if id not in excluded], (), ())
    prefix = _flag(metadata, "add_space_prefix", True)
    unknown_id = tokens.role("unknown")
    return spec.Spec(
        model=spec.Bpe(
            tokens=text_by_id(tokens.ids),
            ranks=ranks_by_score(_checked_scores(tokens)),
            unknown_id=unknown_id if unknown_id in tokens.of_kind(Kind.UNKNOWN, Kind.CONTROL) else None,
            excluded=excluded,
            byte_fallback=True,
        ),
        added_tokens=tokens.added(),
        normalizers=(spec.SentencePieceNormalizer(b"", prefix, False, ()),),
        pre_tokenizers=(MARK_SPACES,),
        wrapping=_wrapping(
            metadata, tokens, _flag(metadata, "add_bos_token", True), _flag(metadata, "add_eos_token", False)
        ),
        decoders=(spec.SentencePieceDecoder("", "one" if prefix else "none"),),
    )


def _unigram(metadata: Metadata, tokens: Tokens) -> spec.Spec:
    squeezes = _flag(metadata, "remove_extra_whitespaces", False)
    prefix = squeezes or _flag(metadata, "add_space_prefix", False)
    scores = [
        0.0 if kind == Kind.USER_DEFINED else score
        for score, kind in zip(_checked_scores(tokens), tokens.kinds, strict=True)
    ]
    matched = set(tokens.of_kind(Kind.NORMAL, Kind.USER_DEFINED, Kind.UNUSED))
    charsmap = metadata.get(PREFIX + "precompiled_charsmap", bytes, b"")
    return spec.Spec(
        model=spec.Unigram(
            tokens=text_by_id(tokens.ids),
            scores=scores,
            unknown_id=tokens.required_role("unknown"),
            excluded=frozenset(range(len(scores))) - matched,
            unknown_score=float32(min((scores[id] for id in tokens.of_kind(Kind.NORMAL)), default=0) - 10),
        ),
        added_tokens=tokens.added(),
        normalizers=(spec.SentencePieceNormalizer(charsmap, prefix, squeezes, ()),),
        pre_tokenizers=(MARK_SPACES,),
        wrapping=_wrapping(
            metadata, tokens, _flag(metadata, "add_bos_token", False), _flag(metadata, "add_eos_token", True)
        ),
        decoders=(spec.SentencePieceDecoder("", "one" if prefix else "none"),),
    )


def _wordpiece(metadata: Metadata, tokens: Tokens) -> spec.Spec:
    """GGUF marks the start of a word with `▁`, where BERT marks the rest of it with `##`."""
    lowercase = _flag(metadata, "normalizer.lowercase", True)
    normalizers: list[spec.Normalizer]
    if _flag(metadata, "normalizer.strip_accents", lowercase):
        normalizers = [*_syllables_to_consonants(), spec.NFD(), _replace(rf"[{_BERT_DROPPED}\p{{M}}]", "")]
    else:
        normalizers = [_replace(f"[{_BERT_DROPPED}]", "")]
    if lowercase:
        normalizers += [spec.Replace(spec.Pattern("İ"), "i"), spec.Lowercase()]
    return spec.Spec(
        model=spec.WordPiece(
            tokens=text_by_id(tokens.ids), unknown_id=tokens.required_role("unknown"), prefix="", max_word_chars=1 << 62
        ),
        added_tokens=tokens.added(),
        normalizers=tuple(normalizers),
        pre_tokenizers=(spec.WhitespaceSplit(), _split(_BERT_SINGLES), spec.Metaspace(split=False)),
        wrapping=like_bert([tokens.required_role("bos")], [tokens.required_role("seperator")]),
        decoders=(spec.Metaspace(),),
    )


def _syllables_to_consonants() -> list[spec.Replace]:
    """llama.cpp keeps only the first character of a decomposition. That loses more than accents only in Hangul."""
    firsts = (_FIRST_SYLLABLE + index * _SYLLABLES_EACH for index in range(_CONSONANTS))
    return [
        _replace(f"[{chr(first)}-{chr(first + _SYLLABLES_EACH - 1)}]", chr(consonant))
        for consonant, first in enumerate(firsts, _FIRST_CONSONANT)
    ]


def _replace(regex: str, content: str) -> spec.Replace:
    return spec.Replace(spec.Pattern(regex=regex), content)
