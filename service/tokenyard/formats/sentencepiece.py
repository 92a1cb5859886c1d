"""SentencePiece's `.model`: a protocol buffer with the pieces, their scores and the normalizer."""

import math
import struct
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from tokenyard import spec
from tokenyard.errors import ArtifactError, UnsupportedError
from tokenyard.formats.content import DOWNLOAD_AGAIN
from tokenyard.formats.numbering import check_ids

# The fields that affect encoding: name, number, type and default.
_MESSAGES: dict[str, list[tuple[str, int, str, str | None]]] = {
    "Piece": [("text", 1, "bytes", None), ("score", 2, "float", None), ("kind", 3, "int32", "1")],
    "Trainer": [
        ("model_type", 3, "int32", "1"),
        ("treat_whitespace_as_suffix", 24, "bool", None),
        ("byte_fallback", 35, "bool", None),
        ("unk_surface", 44, "bytes", " ⁇ "),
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
_UNIGRAM, _BPE = 1, 2


class _Kind(IntEnum):
    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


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
    file = _parse(data)
    tokens: list[bytes] = []
    scores: list[float] = []
    ids: dict[int, list[int]] = {kind: [] for kind in _Kind}
    for id, piece in enumerate(file.pieces):
        tokens.append(piece.text)
        scores.append(piece.score)
        ids.get(piece.kind, ids[_Kind.NORMAL]).append(id)
    _check_pieces(tokens, scores, ids, file.trainer.unk_surface)

    build = _unigram if file.trainer.model_type == _UNIGRAM else _bpe
    prefix, squeezes = file.normalizer.add_dummy_prefix, file.normalizer.remove_extra_whitespaces
    protected = tuple(tokens[id] for id in ids[_Kind.USER_DEFINED])
    return spec.Spec(
        model=build(tokens, scores, ids, file.trainer.byte_fallback),
        added_tokens=tuple(spec.AddedToken(id, tokens[id].decode()) for id in ids[_Kind.UNKNOWN] + ids[_Kind.CONTROL]),
        normalizers=(spec.SentencePieceNormalizer(file.normalizer.charsmap, prefix, squeezes, protected),),
        pre_tokenizers=(spec.Metaspace(prepend_scheme="never", split=False),),
        decoders=(
            spec.SentencePieceDecoder(
                file.trainer.unk_surface.decode(), "all" if squeezes else "one" if prefix else "none"
            ),
        ),
    )


def _parse(data: bytes) -> Any:
    try:
        file = _model_class().FromString(data)
    except DecodeError:
        file = None
    # The normalizer comes after the pieces, so a file cut between two of them parses without it.
    if file is None or not file.HasField("normalizer"):
        raise ArtifactError(f"it starts as a SentencePiece model, but is truncated or damaged. {DOWNLOAD_AGAIN}")
    refusals = {
        "model_type word or char": file.trainer.model_type not in (_UNIGRAM, _BPE),
        "treat_whitespace_as_suffix": file.trainer.treat_whitespace_as_suffix,
        "escape_whitespaces=false": not file.normalizer.escape_whitespaces,
        "denormalization_rule_tsv": file.denormalizer.charsmap,
    }
    for option, is_used in refusals.items():
        if is_used:
            raise UnsupportedError(f"SentencePiece's {option} is not supported. Try the model's tokenizer.json.")
    return file


def _check_pieces(tokens: list[bytes], scores: list[float], ids: dict[int, list[int]], unknown_surface: bytes) -> None:
    check_ids(range(len(tokens)))
    try:
        b" ".join([*tokens, unknown_surface]).decode()
    except UnicodeDecodeError:
        raise ArtifactError(f"a piece is not UTF-8, so the file is damaged. {DOWNLOAD_AGAIN}") from None
    if not all(tokens) or not math.isfinite(sum(scores)) or len(ids[_Kind.UNKNOWN]) != 1:
        raise ArtifactError(
            f"it has an empty piece, a score that is no number or no one unknown piece. {DOWNLOAD_AGAIN}"
        )


def _never_matched(ids: dict[int, list[int]]) -> frozenset[int]:
    return frozenset(id for kind in (_Kind.UNKNOWN, _Kind.CONTROL, _Kind.UNUSED, _Kind.BYTE) for id in ids[kind])


def _float32(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def _unigram(tokens: list[bytes], scores: list[float], ids: dict[int, list[int]], byte_fallback: bool) -> spec.Unigram:
    for id in ids[_Kind.USER_DEFINED]:
        scores[id] = _float32(0.1 * (len(tokens[id]) - 1))
    return spec.Unigram(
        tokens=tokens,
        scores=scores,
        unknown_id=ids[_Kind.UNKNOWN][0],
        excluded=_never_matched(ids),
        byte_fallback=byte_fallback,
        unknown_score=_float32(min((scores[id] for id in ids[_Kind.NORMAL]), default=0) - 10),
        float32=True,
    )


def _bpe(tokens: list[bytes], scores: list[float], ids: dict[int, list[int]], byte_fallback: bool) -> spec.Bpe:
    _check_merges(
        *([tokens[id].decode() for id in ids[kind]] for kind in (_Kind.NORMAL, _Kind.USER_DEFINED, _Kind.UNUSED))
    )
    rank_of = {score: rank for rank, score in enumerate(sorted(set(scores), reverse=True))}
    return spec.Bpe(
        tokens=tokens,
        ranks=[rank_of[score] for score in scores],
        unknown_id=ids[_Kind.UNKNOWN][0],
        excluded=_never_matched(ids),
        byte_fallback=byte_fallback,
        fuse_unknown=True,
        frozen_ids=frozenset(ids[_Kind.USER_DEFINED]),
    )


def _check_merges(normal: Sequence[str], user_defined: Sequence[str], unused: Sequence[str]) -> None:
    """`sentencepiece` merges strings and we merge ids, which is the same while every step is a piece in use."""
    pieces = set(normal)
    lacking = set("".join(normal)) - pieces - set(user_defined)

    def can_form(piece: str, parts: set[str]) -> bool:
        return any(piece[:cut] in parts and piece[cut:] in parts for cut in range(1, len(piece)))

    parts = pieces | lacking
    for piece in normal:
        if not lacking.isdisjoint(piece) and can_form(piece, parts):
            raise UnsupportedError(
                f"BPE piece {piece!r} is made from a character that is no piece. Try the model's tokenizer.json."
            )
    for piece in unused:
        if can_form(piece, parts):
            raise UnsupportedError(f"BPE piece {piece!r} is unused yet mergeable. Try the model's tokenizer.json.")
