"""Hugging Face's `tokenizer.json`. Its `truncation` and `padding` are not applied: every count would be the same."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from tokenyard import spec
from tokenyard.errors import ArtifactError, UnsupportedError
from tokenyard.formats.components import read_components
from tokenyard.formats.content import read_json
from tokenyard.formats.numbering import bytes_by_id, check_ids, merge_ids, text_by_id
from tokenyard.formats.post_processors import read_wrapping
from tokenyard.formats.sidecars import TokenEntry

END_OF_WORD_BPE = "EndOfWordBPE"  # Ours: a type that other readers do not know, so that they refuse the file.


class _File(Struct):
    model: dict[str, Raw]
    added_tokens: list[TokenEntry] = []
    normalizer: Any = None
    pre_tokenizer: Any = None
    post_processor: Any = None
    decoder: Any = None
    padding: Any = None


class ModelOptions(Struct):
    type: str | None = None
    unk_token: str | None = None
    unk_id: Annotated[int, Meta(ge=0)] | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    end_of_word_symbol: str = ""
    max_input_chars_per_word: Annotated[int, Meta(ge=0, le=1 << 62)] | None = None
    dropout: float | None = None
    fuse_unk: bool | None = None
    byte_fallback: bool | None = None
    ignore_merges: bool | None = None


def read_tokenizer_json(data: bytes) -> spec.Spec:
    return read_tokenizer_json_and_vocab(data)[0]


def read_tokenizer_json_and_vocab(data: bytes) -> tuple[spec.Spec, dict[str, int]]:
    file = read_json(data, _File)
    pre_tokenizers = read_components(file.pre_tokenizer, "pre_tokenizer", spec.PreTokenizer)
    model, vocab = _read_model(file.model, pre_tokenizers)
    return spec.Spec(
        model=model,
        added_tokens=number_added_tokens(file.added_tokens, vocab, model),
        normalizers=read_components(file.normalizer, "normalizer", spec.Normalizer),
        pre_tokenizers=pre_tokenizers,
        wrapping=msgspec.structs.replace(read_wrapping(file.post_processor), pad_id=read_pad_id(file.padding)),
        decoders=None if file.decoder is None else read_components(file.decoder, "decoder", spec.Decoder),
    ), vocab


def read_pad_id(padding: Any) -> int | None:
    id = padding.get("pad_id") if isinstance(padding, dict) else None
    return id if type(id) is int else None


def _read_model(fields: dict[str, Raw], pre_tokenizers: tuple[Any, ...]) -> tuple[spec.AnyModel, dict[str, int]]:
    listed, merges = fields.pop("vocab", Raw(b"null")), fields.pop("merges", None)
    try:
        options = msgspec.json.decode(msgspec.json.encode(fields), type=ModelOptions)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UnsupportedError(f"its model has an option that is not supported: {error}.") from None
    kind = options.type or _old_model_type(listed, merges, options)
    if kind == "Unigram":
        return _unigram(listed, options)
    if kind not in ("BPE", END_OF_WORD_BPE, "WordPiece", "WordLevel"):
        raise UnsupportedError(
            f"its model {kind} is not supported. Those that are: BPE, WordPiece, Unigram, WordLevel."
        )
    vocab = read_json(listed, dict[str, int], "model.vocab")
    unknown_id = None if options.unk_token is None else vocab.get(options.unk_token)
    if kind == "WordLevel":
        return spec.WordLevel(tokens=text_by_id(vocab), unknown_id=unknown_id), vocab
    if kind == "WordPiece":
        prefix, longest = options.continuing_subword_prefix, options.max_input_chars_per_word
        return spec.WordPiece(
            tokens=text_by_id(vocab),
            unknown_id=unknown_id,
            prefix="##" if prefix is None else prefix,
            max_word_chars=100 if longest is None else longest,
        ), vocab
    pairs = merge_ids(read_json(merges or b"null", list[str | tuple[str, str]], "model.merges"), vocab)
    return build_bpe(vocab, pairs, options, pre_tokenizers), vocab


def _old_model_type(vocab: Raw, merges: Raw | None, options: ModelOptions) -> str:
    if merges is not None:
        return "BPE"
    if bytes(memoryview(vocab)[:1]) == b"[":
        return "Unigram"
    return "WordLevel" if options.max_input_chars_per_word is None else "WordPiece"


def build_bpe(
    vocab: dict[str, int],
    merges: list[tuple[int, int]],
    options: ModelOptions,
    pre_tokenizers: tuple[Any, ...],
) -> spec.Bpe:
    unknown_id = None if options.unk_token is None else vocab.get(options.unk_token)
    prefix, suffix = options.continuing_subword_prefix or "", options.end_of_word_suffix or ""
    if options.dropout:
        raise UnsupportedError("its BPE has dropout, so it has no one right answer. Set it to null, and use `sample`.")
    if options.byte_fallback and (prefix or suffix):
        raise UnsupportedError("its BPE has byte_fallback with a subword prefix or suffix, which is not supported.")
    if options.end_of_word_symbol and options.end_of_word_symbol not in vocab:
        raise ArtifactError("its end_of_word_symbol is not in its vocabulary. Export it again.")
    # When spelling bytes is the last thing done to the text, the model can work on the bytes themselves.
    spelled_last = [isinstance(step, spec.ByteLevel) for step in pre_tokenizers[::-1]]
    byte_level = spelled_last[:1] == [True] and sum(spelled_last) == 1
    byte_level &= not (prefix or suffix or options.byte_fallback or options.end_of_word_symbol)
    tokens, excluded = bytes_by_id(vocab) if byte_level else (text_by_id(vocab), frozenset())
    model = spec.Bpe(
        tokens=tokens,
        excluded=excluded,
        merges=[pair for pair in merges if excluded.isdisjoint(pair)] if excluded else merges,
        unknown_id=unknown_id,
        byte_level=byte_level,
        ignore_merges=bool(options.ignore_merges),
        byte_fallback=bool(options.byte_fallback),
        fuse_unknown=bool(options.fuse_unk),
        prefix=prefix,
        suffix=suffix,
        end_of_word=options.end_of_word_symbol,
    )
    if options.unk_token is not None and unknown_id is None and not (any(spelled_last) or options.byte_fallback):
        raise ArtifactError(f"its unk_token {options.unk_token!r} is not in its vocabulary. Add it, or set it to null.")
    return model


def _unigram(listed: Raw, options: ModelOptions) -> tuple[spec.Unigram, dict[str, int]]:
    entries = read_json(listed, list[tuple[str, Raw]], "model.vocab")
    check_ids(range(len(entries)))
    if options.unk_id is not None and options.unk_id >= len(entries):
        raise ArtifactError(f"its unk_id {options.unk_id} is not in its vocabulary. Use the publisher's file.")
    model = spec.Unigram(
        tokens=[token.encode() for token, _ in entries],
        scores=[_score(bytes(number)) for _, number in entries],
        unknown_id=options.unk_id,
        byte_fallback=bool(options.byte_fallback),
    )
    return model, {token: id for id, (token, _) in enumerate(entries)}


def _score(number: bytes) -> float:
    """A number as `tokenizers` reads it: its digits as an integer, then scaled by a power of ten.

    That can be a last bit away from the nearest float, which is enough to decide a tie between two splits.
    """
    mantissa, _, exponent = number.lower().partition(b"e")
    whole, _, fraction = mantissa.partition(b".")
    try:
        digits, power = int(whole + fraction), int(exponent or 0) - len(fraction)
        while abs(digits) >> 64:
            digits, power = int(math.copysign(1, digits)) * (abs(digits) // 10), power + 1
        score = float(digits) / float(f"1e{-power}") if power < 0 else digits * float(f"1e{power}")
    except (ValueError, OverflowError):
        score = math.nan
    if not abs(score) < 1e30:
        raise ArtifactError(f"model.vocab has {number[:40]!r} where a score should be. Use the publisher's file.")
    return score


def number_added_tokens(
    entries: list[TokenEntry], vocab: Mapping[str, int], model: spec.AnyModel
) -> tuple[spec.AddedToken, ...]:
    """Like `tokenizers`, takes each id from the vocabulary or the next free number, whatever the file says."""
    added: dict[str, spec.AddedToken] = {}
    next_id = len(model.tokens) if isinstance(model, spec.Unigram) else len(vocab)
    for entry in entries:
        if not entry.content:
            continue
        id = added[entry.content].id if entry.content in added else vocab.get(entry.content)
        if id is None:
            id, next_id = next_id, next_id + 1
        added[entry.content] = spec.AddedToken(id, **msgspec.structs.asdict(entry))
    check_ids([0, next_id - 1])
    return tuple(added.values())
