"""Writes a `Spec` as a `tokenizer.json` that `tokenizers` gives the same ids for, or refuses."""

from collections.abc import Sequence
from typing import Any

import msgspec

from tokenyard import spec
from tokenyard.errors import UnsupportedError
from tokenyard.formats.post_processors import write_post_processors
from tokenyard.formats.spelling import spell
from tokenyard.formats.tokenizer_json import END_OF_WORD_BPE


def write_tokenizer_json(tokenizer: spec.Spec) -> bytes:
    model = tokenizer.model
    if isinstance(model, spec.ClaudePieces):
        raise UnsupportedError("tokenizer.json cannot express Claude's vocabulary: its ids are not known.")
    if any(isinstance(step, spec.SentencePieceNormalizer) for step in tokenizer.normalizers):
        raise UnsupportedError(
            "tokenizer.json cannot express a SentencePiece model exactly: it normalizes and rounds differently. "
            "Use the file in the store."
        )
    if isinstance(model, spec.Bpe) and model.merges is None:
        raise UnsupportedError(
            "tokenizer.json cannot express a rank file exactly: it reads patterns and numbers special tokens "
            "differently. Use the file in the store."
        )
    names = {
        id: spell(token) if model.byte_level and id not in model.excluded else token.decode()
        for id, token in enumerate(model.tokens)
        if token or isinstance(model, spec.Unigram)
    }
    added = sorted(tokenizer.added_tokens, key=lambda token: token.id)
    if not _are_numbered_alike(added, names):
        if isinstance(model, spec.Unigram):
            raise UnsupportedError(
                "tokenizer.json cannot express a Unigram model whose added tokens leave a gap in the ids. "
                "Use the file in the store."
            )
        names |= {token.id: token.content for token in added}  # In the vocabulary, a token can have any id.
    processors = write_post_processors(tokenizer.wrapping, names | {token.id: token.content for token in added})
    document = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": added,
        "normalizer": _sequence(tokenizer.normalizers, "normalizers"),
        "pre_tokenizer": _sequence(tokenizer.pre_tokenizers, "pretokenizers"),
        "post_processor": _sequence(processors, "processors"),
        "decoder": None if tokenizer.decoders is None else _sequence(tokenizer.decoders or [spec.Fuse()], "decoders"),
        "model": _model(model, names),
    }
    return msgspec.json.encode(document) + b"\n"


def _are_numbered_alike(added: Sequence[spec.AddedToken], names: dict[int, str]) -> bool:
    """`tokenizers` ignores the id of an added token that the vocabulary lacks, and gives it the next number."""
    new_ids = [token.id for token in added if token.id not in names]
    return new_ids == list(range(len(names), len(names) + len(new_ids)))


def _sequence(components: Sequence[object], key: str) -> object:
    if len(components) > 1:
        return {"type": "Sequence", key: components}
    return components[0] if components else None


def _model(model: spec.AnyModel, names: dict[int, str]) -> dict[str, Any]:
    if isinstance(model, spec.Unigram):
        scored = list(zip(names.values(), model.scores, strict=True))
        return {"type": "Unigram", "unk_id": model.unknown_id, "byte_fallback": model.byte_fallback, "vocab": scored}
    unknown = None if model.unknown_id is None else names[model.unknown_id]
    vocab = {name: id for id, name in names.items()}
    if isinstance(model, spec.WordLevel):
        return {"type": "WordLevel", "unk_token": unknown or "", "vocab": vocab}
    if isinstance(model, spec.WordPiece):
        return {
            "type": "WordPiece",
            "unk_token": unknown or "",
            "continuing_subword_prefix": model.prefix,
            "max_input_chars_per_word": model.max_word_chars,
            "vocab": vocab,
        }
    kind = {"type": END_OF_WORD_BPE, "end_of_word_symbol": model.end_of_word} if model.end_of_word else {"type": "BPE"}
    return kind | {
        "dropout": None,
        "unk_token": unknown,
        "continuing_subword_prefix": model.prefix or None,
        "end_of_word_suffix": model.suffix or None,
        "fuse_unk": model.fuse_unknown,
        "byte_fallback": model.byte_fallback,
        "ignore_merges": model.ignore_merges,
        "vocab": vocab,
        "merges": [(names[left], names[right]) for left, right in model.merges or ()],
    }
