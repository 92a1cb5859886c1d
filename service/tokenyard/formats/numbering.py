"""From a file's token-to-id table to the list by id that a model holds."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from tokenyard.errors import ArtifactError, UnsupportedError
from tokenyard.formats.spelling import unspell
from tokenyard.spec import MAX_VOCAB_SIZE, AddedToken

_MAX_RESERVED = 1 << 14  # Real models reserve a few thousand at most.


def check_ids(ids: Collection[int]) -> None:
    if not ids:
        raise ArtifactError("its vocabulary is empty. Use the publisher's file.")
    if min(ids) < 0 or max(ids) >= MAX_VOCAB_SIZE:
        raise UnsupportedError(
            f"its ids run from {min(ids)} to {max(ids)}; only 0 to {MAX_VOCAB_SIZE - 1} are supported."
        )


def check_reserved(count: int, asked_by: str) -> None:
    """One wrong number must not make us invent millions of tokens."""
    if count > _MAX_RESERVED:
        raise UnsupportedError(
            f"{asked_by} reserves {count} tokens, and only {_MAX_RESERVED} are supported. Use the publisher's file."
        )


def holder_of(id: int, tokens: Sequence[bytes], added: Mapping[int, AddedToken]) -> bytes:
    """The token that has an id, or nothing if the id is free."""
    return added[id].content.encode() if id in added else b"".join(tokens[id : id + 1])


def by_id(tokens: Iterable[bytes], ids: Collection[int]) -> list[bytes]:
    check_ids(ids)
    listed = [b""] * (max(ids) + 1)
    for token, id in zip(tokens, ids, strict=True):
        if listed[id]:
            raise UnsupportedError(f"id {id} is both {listed[id]!r} and {token!r}, so it has no one decoding.")
        listed[id] = token
    return listed


def text_by_id(vocab: Mapping[str, int]) -> list[bytes]:
    return by_id(map(str.encode, vocab), vocab.values())


def bytes_by_id(vocab: Mapping[str, int]) -> tuple[list[bytes], frozenset[int]]:
    """A byte-level vocabulary's raw bytes, and the ids that no bytes can spell."""
    raw = list(map(unspell, vocab))
    excluded = frozenset(id for data, id in zip(raw, vocab.values(), strict=True) if data is None)
    return by_id((data or token.encode() for data, token in zip(raw, vocab, strict=True)), vocab.values()), excluded


def merge_ids(merges: Iterable[str | tuple[str, str]], vocab: Mapping[str, int]) -> list[tuple[int, int]]:
    pairs = []
    for merge in merges:
        if isinstance(merge, str) and merge.startswith("#version"):
            continue
        try:
            left, right = merge.split(" ") if isinstance(merge, str) else merge
            pairs.append((vocab[left], vocab[right]))
        except (KeyError, ValueError):
            raise ArtifactError(
                f"merge {len(pairs) + 1}, {merge!r}, is not two tokens of the vocabulary. "
                "The merges are truncated or belong to another model."
            ) from None
    return pairs
