"""How `transformers` converts a SentencePiece `.model` to a tokenizer of the `tokenizers` library."""

import re
from typing import Any

from msgspec.structs import replace

from tokenyard import spec
from tokenyard.formats.folder.classes import TokenizerClass
from tokenyard.formats.folder.settings import Settings
from tokenyard.formats.folder.vocabulary import Vocabulary
from tokenyard.formats.numbering import text_by_id
from tokenyard.formats.pieces import Kind
from tokenyard.formats.sentencepiece import UNIGRAM, parse_model
from tokenyard.formats.sidecars import TokenEntry

_MARK = spec.SPACE_MARK


def vocabulary_for_class(data: bytes, kind: TokenizerClass, settings: Settings) -> Vocabulary:
    file = parse_model(data)
    scored = [(piece.text.decode(), piece.score) for piece in file.pieces]
    if kind.model == "BPE":
        ids = {text: id for id, (text, _) in enumerate(scored)}
        vocabulary = Vocabulary("BPE", ids, _every_merge(ids))
    else:
        settings.set_default("unk_id", file.trainer.unk_id)
        vocabulary = Vocabulary.of_scored(kind.renumber(scored, settings) if kind.renumber else scored)
    vocabulary.charsmap = file.normalizer.charsmap
    kinds = (Kind.CONTROL, Kind.USER_DEFINED) if kind.model == "BPE" else (Kind.CONTROL,)
    vocabulary.control_tokens = [
        TokenEntry(piece.text.decode(), piece.kind == Kind.CONTROL) for piece in file.pieces if piece.kind in kinds
    ]
    return vocabulary


def convert_without_class(data: bytes, settings: Settings) -> tuple[spec.Spec, Vocabulary]:
    """The generic class has no pipeline of its own, so it imitates the file's. It also completes `settings`."""
    file = parse_model(data)
    trainer, texts = file.trainer, [piece.text.decode() for piece in file.pieces]
    control_tokens = [TokenEntry(texts[id]) for id in _ids_of_kind(file, Kind.CONTROL)]
    for role, token in _default_tokens(file.trainer).items():
        settings.set_default(role, token)
    if file.normalizer.add_dummy_prefix:
        settings.numbered = {id: replace(token, normalized=False) for id, token in settings.numbered.items()}
    if trainer.model_type != UNIGRAM:
        texts = _renamed(texts, {id: token.content for id, token in settings.numbered.items()})
    ids = {text: id for id, text in enumerate(texts)}
    user_defined = [texts[id] for id in _ids_of_kind(file, Kind.USER_DEFINED)]

    normalizers, pre_tokenizers = _preparation(file.normalizer, settings.option("legacy", True), user_defined)
    decoders: list[spec.Decoder] = [spec.Replace(spec.Pattern(_MARK), " ")]
    decoders += [spec.ByteFallback(), spec.Fuse()] if trainer.byte_fallback else [spec.Fuse()]
    decoders += [spec.StripDecoder(" ", 1, 0)] if file.normalizer.add_dummy_prefix else []
    converted = spec.Spec(
        model=_model(file, texts, ids, bool(user_defined)),
        normalizers=tuple(normalizers),
        pre_tokenizers=tuple(pre_tokenizers),
        decoders=tuple(decoders),
    )
    return converted, Vocabulary(None, ids, control_tokens=control_tokens)


def default_tokens(data: bytes) -> dict[str, str]:
    """The generic class has no special tokens of its own, so it takes the file's."""
    return _default_tokens(parse_model(data).trainer)


def _default_tokens(trainer: Any) -> dict[str, str]:
    roles = (role for role in ("bos", "eos", "unk") if getattr(trainer, f"{role}_id") >= 0)
    return {f"{role}_token": getattr(trainer, f"{role}_piece").decode(errors="replace") for role in roles}


def _ids_of_kind(file: Any, kind: Kind) -> list[int]:
    return [id for id, piece in enumerate(file.pieces) if piece.kind == kind]


def _every_merge(ids: dict[str, int]) -> list[tuple[int, int]]:
    """Each way to make each piece, in turn, from two others. A `.model` file has no list of merges."""
    return [
        (ids[piece[:cut]], ids[piece[cut:]])
        for piece in ids
        for cut in range(1, len(piece))
        if piece[:cut] in ids and piece[cut:] in ids
    ]


def _renamed(texts: list[str], names: dict[int, str]) -> list[str]:
    """A sidecar can give a reserved piece a new name."""
    kept = {text for id, text in enumerate(texts) if id not in names}
    return [names[id] if id in names and names[id] not in kept else text for id, text in enumerate(texts)]


def _model(file: Any, texts: list[str], ids: dict[str, int], ignore_merges: bool) -> spec.AnyModel:
    scores = [piece.score for piece in file.pieces]
    unknown_id, byte_fallback = _ids_of_kind(file, Kind.UNKNOWN)[0], file.trainer.byte_fallback
    if file.trainer.model_type == UNIGRAM:
        tokens = [text.encode() for text in texts]
        return spec.Unigram(tokens=tokens, scores=scores, unknown_id=unknown_id, byte_fallback=byte_fallback)
    best_first = sorted(_ids_of_kind(file, Kind.NORMAL), key=lambda id: -scores[id])
    return spec.Bpe(
        tokens=text_by_id(ids),
        merges=_every_merge({texts[id]: id for id in best_first}),
        unknown_id=unknown_id,
        fuse_unknown=True,
        byte_fallback=byte_fallback,
        ignore_merges=ignore_merges,
    )


def _preparation(
    options: Any, legacy: bool, user_defined: list[str]
) -> tuple[list[spec.Normalizer], list[spec.PreTokenizer]]:
    normalizers: list[spec.Normalizer] = [spec.Precompiled(options.charsmap)] if options.charsmap else []
    pre_tokenizers: list[spec.PreTokenizer] = []
    if options.remove_extra_whitespaces:
        normalizers.append(spec.Replace(spec.Pattern(regex=r"\A +| +\z"), ""))
        normalizers.append(spec.Replace(spec.Pattern(regex=" {2,}"), " "))
    normalizers.append(spec.Replace(spec.Pattern(" "), _MARK))
    if options.add_dummy_prefix and legacy:
        normalizers.append(spec.Prepend(_MARK))
    elif options.add_dummy_prefix:
        pre_tokenizers.append(spec.Metaspace(prepend_scheme="first", split=False))
    if user_defined:
        longest_first = sorted(user_defined, key=len, reverse=True)
        pre_tokenizers.append(spec.Split(spec.Pattern(regex="|".join(map(re.escape, longest_first)))))
    return normalizers, pre_tokenizers
