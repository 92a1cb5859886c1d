"""SentencePiece's `.model`: a protocol buffer with the pieces, their scores and the normalizer."""

import math
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from tokenyard import spec
from tokenyard.errors import ArtifactError, UnsupportedError
from tokenyard.formats.content import DOWNLOAD_AGAIN
from tokenyard.formats.numbering import check_ids
from tokenyard.formats.pieces import MARK_SPACES, Kind, check_merges, float32, ranks_by_score

# The fields that affect encoding: name, number, type and default.
_MESSAGES: dict[str, list[tuple[str, int, str, str | None]]] = {
    "Piece": [("text", 1, "bytes", None), ("score", 2, "float", None), ("kind", 3, "int32", "1")],
    "Trainer": [
        ("model_type", 3, "int32", "1"),
        ("treat_whitespace_as_suffix", 24, "bool", None),
        ("byte_fallback", 35, "bool", None),
        ("unk_id", 40, "int32", "0"),
        ("bos_id", 41, "int32", "1"),
        ("eos_id", 42, "int32", "2"),
        ("unk_surface", 44, "bytes", " ⁇ "),
        ("unk_piece", 45, "bytes", "<unk>"),
        ("bos_piece", 46, "bytes", "<s>"),
        ("eos_piece", 47, "bytes", "</s>"),
    ],
    "Normalizer": [
        ("charsmap", 2, "bytes", None),
        ("add_dummy_prefix", 3, "bool", "true"),
        ("remove_extra_whitespaces", 4, "bool", "true"),
        ("escape_whitespaces", 5, "bool", "true"),
    ],
    "Model": [
        ("pieces", 1, "Piece", None),
        ("trainer", 2, "Trainer", None),
        ("normalizer", 3, "Normalizer", None),
        ("denormalizer", 5, "Normalizer", None),
    ],
}
UNIGRAM, _BPE = 1, 2


@cache
def _model_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="sentencepiece.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, number, kind, default in fields:
            field = message.field.add(name=name, number=number, default_value=default)
            field.label = field.LABEL_REPEATED if name == "pieces" else field.LABEL_OPTIONAL
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


def read_sentencepiece(data: bytes) -> spec.Spec:
    file = parse_model(data)
    tokens: list[bytes] = []
    scores: list[float] = []
    ids: dict[int, list[int]] = {kind: [] for kind in Kind}
    for id, piece in enumerate(file.pieces):
        tokens.append(piece.text)
        scores.append(piece.score)
        ids.get(piece.kind, ids[Kind.NORMAL]).append(id)

    build = _unigram if file.trainer.model_type == UNIGRAM else _bpe
    prefix, squeezes = file.normalizer.add_dummy_prefix, file.normalizer.remove_extra_whitespaces
    protected = tuple(tokens[id] for id in ids[Kind.USER_DEFINED])
    return spec.Spec(
        model=build(tokens, scores, ids, file.trainer.byte_fallback),
        added_tokens=tuple(spec.AddedToken(id, tokens[id].decode()) for id in ids[Kind.UNKNOWN] + ids[Kind.CONTROL]),
        normalizers=(spec.SentencePieceNormalizer(file.normalizer.charsmap, prefix, squeezes, protected),),
        pre_tokenizers=(MARK_SPACES,),
        decoders=(
            spec.SentencePieceDecoder(
                file.trainer.unk_surface.decode(), "all" if squeezes else "one" if prefix else "none"
            ),
        ),
    )


def parse_model(data: bytes) -> Any:
    try:
        file = _model_class().FromString(data)
    except DecodeError:
        file = None
    # The normalizer comes after the pieces, so a file cut between two of them parses without it.
    if file is None or not file.HasField("normalizer"):
        raise ArtifactError(f"it starts as a SentencePiece model, but is truncated or damaged. {DOWNLOAD_AGAIN}")
    refusals = {
        "model_type word or char": file.trainer.model_type not in (UNIGRAM, _BPE),
        "treat_whitespace_as_suffix": file.trainer.treat_whitespace_as_suffix,
        "escape_whitespaces=false": not file.normalizer.escape_whitespaces,
        "denormalization_rule_tsv": file.denormalizer.charsmap,
    }
    for option, is_used in refusals.items():
        if is_used:
            raise UnsupportedError(f"SentencePiece's {option} is not supported. Try the model's tokenizer.json.")
    _check_pieces(file)
    return file


def _check_pieces(file: Any) -> None:
    tokens, scores, kinds = ([getattr(piece, name) for piece in file.pieces] for name in ("text", "score", "kind"))
    check_ids(range(len(tokens)))
    try:
        b" ".join([*tokens, file.trainer.unk_surface]).decode()
    except UnicodeDecodeError:
        raise ArtifactError(f"a piece is not UTF-8, so the file is damaged. {DOWNLOAD_AGAIN}") from None
    if not all(tokens) or not math.isfinite(sum(scores)) or kinds.count(Kind.UNKNOWN) != 1:
        raise ArtifactError(
            f"it has an empty piece, a score that is no number or no one unknown piece. {DOWNLOAD_AGAIN}"
        )


def _never_matched(ids: dict[int, list[int]]) -> frozenset[int]:
    return frozenset(id for kind in (Kind.UNKNOWN, Kind.CONTROL, Kind.UNUSED, Kind.BYTE) for id in ids[kind])


def _unigram(tokens: list[bytes], scores: list[float], ids: dict[int, list[int]], byte_fallback: bool) -> spec.Unigram:
    for id in ids[Kind.USER_DEFINED]:
        scores[id] = float32(0.1 * (len(tokens[id]) - 1))
    return spec.Unigram(
        tokens=tokens,
        scores=scores,
        unknown_id=ids[Kind.UNKNOWN][0],
        excluded=_never_matched(ids),
        byte_fallback=byte_fallback,
        unknown_score=float32(min((scores[id] for id in ids[Kind.NORMAL]), default=0) - 10),
        float32=True,
    )


def _bpe(tokens: list[bytes], scores: list[float], ids: dict[int, list[int]], byte_fallback: bool) -> spec.Bpe:
    check_merges(*([tokens[id].decode() for id in ids[kind]] for kind in (Kind.NORMAL, Kind.USER_DEFINED, Kind.UNUSED)))
    return spec.Bpe(
        tokens=tokens,
        ranks=ranks_by_score(scores),
        unknown_id=ids[Kind.UNKNOWN][0],
        excluded=_never_matched(ids),
        byte_fallback=byte_fallback,
        fuse_unknown=True,
        frozen_ids=frozenset(ids[Kind.USER_DEFINED]),
    )
