"""Ids to text.

What a token adds to the middle of a text is worked out once, for every id, and the kernel joins those. Only the first
and last tokens, which decoders treat specially, are decoded on each call.
"""

import operator
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import cast

from tokenyard import spec
from tokenyard.formats.spelling import BYTE_PIECES
from tokenyard.kernel.core.ids import Ids
from tokenyard.kernel.core.saving import Block
from tokenyard.kernel.core.vocabulary import Vocabulary
from tokenyard.kernel.engine.decoder import ByteDecoder, IdRole
from tokenyard.tokenizer.decoder_steps import BYTE_TOKENS, Chain, byte_level_bytes
from tokenyard.tokenizer.encoding import Encoding
from tokenyard.tokenizer.tokens import Tokens

_MARK = spec.SPACE_MARK.encode()
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class Decoder(ABC):
    only_appends = True
    """Whether each token after a text's start adds its own bytes, whatever is around it."""

    def __init__(self, tokens: Tokens, surfaces: Iterable[bytes], skippable: Iterable[int]) -> None:
        roles = bytearray([IdRole.GAP]) * tokens.size
        for ids, role in ((tokens.ids(), IdRole.ORDINARY), (skippable, IdRole.SPECIAL)):
            for id in ids:
                roles[id] = role
        self._tokens, self._byte_decoder = tokens, ByteDecoder(Vocabulary(surfaces), Block(bytes(roles)))

    def select(self, ids: Sequence[int] | Encoding, skip_special: bool) -> Ids:
        if isinstance(ids, Encoding):
            if ids._tokens is self._tokens and not skip_special:
                return ids._ids  # Ours, so there is nothing to check, and no need for a list.
            ids = ids.ids
        return self._byte_decoder.select(ids if isinstance(ids, list) else list(map(operator.index, ids)), skip_special)

    def surfaces(self, ids: Ids, start: int, end: int) -> bytes:
        """What a stretch of the ids adds to the middle of a text."""
        return self._byte_decoder.join(ids, start, end)

    def text_of(self, data: bytes) -> str:
        return data.decode(errors="replace")

    @abstractmethod
    def to_bytes(self, ids: Ids) -> bytes: ...

    @abstractmethod
    def to_text(self, ids: Ids) -> str: ...


def make_decoder(tokenizer: spec.Spec, tokens: Tokens, added_spellings: Mapping[int, str]) -> Decoder:
    if isinstance(tokenizer.model, spec.ClaudePieces):
        return ByteJoiner(tokens, tokens.stored(), ())  # Some of its tokens are no text.
    special = {token.id for token in tokenizer.added_tokens if token.special}
    match tokenizer.decoders:
        case (spec.SentencePieceDecoder() as options,):
            return _SentencePiece(tokenizer.model, tokens, options, special)
        case (spec.ByteLevel(),) if tokenizer.model.byte_level:
            is_tiktoken = isinstance(tokenizer.pre_tokenizers[0], spec.TiktokenSplit)
            surfaces = list(tokens.stored())
            for id, spelling in added_spellings.items():
                surfaces[id] = spelling.encode() if is_tiktoken else byte_level_bytes(spelling)
            return ByteJoiner(tokens, surfaces, _skippable(special, tokens, added_spellings))
    decoders = cast("tuple[spec.Decoder, ...] | None", tokenizer.decoders)
    return _Chained(tokens, decoders, added_spellings, _skippable(special, tokens, added_spellings))


def _skippable(special: set[int], tokens: Tokens, added_spellings: Mapping[int, str]) -> list[int]:
    """`tokenizers` does not recognise a special token that its normalizer has changed."""
    return [id for id in special if added_spellings[id] == tokens.added[id]]


class ByteJoiner(Decoder):
    """A text is its tokens' bytes, end to end."""

    def to_bytes(self, ids: Ids) -> bytes:
        return self._byte_decoder.join(ids, 0, len(ids))

    def to_text(self, ids: Ids) -> str:
        return self.text_of(self.to_bytes(ids))


class _SentencePiece(ByteJoiner):
    def __init__(
        self, model: spec.AnyModel, tokens: Tokens, options: spec.SentencePieceDecoder, special: set[int]
    ) -> None:
        surfaces = [piece.replace(_MARK, b" ") for piece in tokens.stored()]
        for id in model.excluded:
            if surfaces[id] in BYTE_PIECES:
                surfaces[id] = bytes([BYTE_PIECES[surfaces[id]]])
        for id, content in tokens.added.items():
            surfaces[id] = (options.unknown_surface if id == model.unknown_id else content).encode()
        super().__init__(tokens, surfaces, special - {model.unknown_id})
        self._strip_leading = options.strip_leading

    def to_bytes(self, ids: Ids) -> bytes:
        """Without the space that encoding put before the text."""
        if self._strip_leading == "none":
            return self._byte_decoder.join(ids, 0, len(ids))
        for start in range(len(ids)):
            piece = self._tokens.spelling(ids[start]) or ""
            if piece != spec.SPACE_MARK or self._strip_leading == "one":
                return self._byte_decoder.join(ids, start, len(ids))[piece.startswith(spec.SPACE_MARK) :]
        return b""

    def text_of(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError:
            return _STRAY_BYTE.sub("\ufffd", data.decode(errors="surrogateescape"))


class _Chained(Decoder):
    """Any chain of decoders: steps on each token, then maybe one that joins them, then steps on the whole text."""

    def __init__(
        self,
        tokens: Tokens,
        decoders: tuple[spec.Decoder, ...] | None,
        added_spellings: Mapping[int, str],
        skippable: list[int],
    ) -> None:
        self._added = added_spellings
        steps = decoders or ()
        each = tuple(
            takewhile(lambda step: not isinstance(step, spec.ByteFallback | spec.Fuse | spec.ByteLevel), steps)
        )
        rest = steps[len(each) :]
        joiner = rest[0] if rest else None
        self._byte_level = isinstance(joiner, spec.ByteLevel)
        self._byte_fallback = isinstance(joiner, spec.ByteFallback)
        if self._byte_fallback:
            rest = rest[1:]
        self._is_separable = not rest or isinstance(rest[0], spec.Fuse) or self._byte_level
        looks_around = self._byte_fallback or any(isinstance(step, spec.BPEDecoder) for step in each)
        self.only_appends = len(rest) <= 1 and not looks_around
        self._on_each = _spaced if decoders is None else Chain(each)
        self._on_whole = Chain(rest[1:])
        self._on_all = _spaced if decoders is None else Chain(steps)
        self._tokens = tokens
        super().__init__(tokens, self._middle_surfaces(), skippable)

    def _middle_surfaces(self) -> list[bytes]:
        """By id. The blank token at each end takes what decoders do to a text's first and last."""
        ids, surfaces = self._tokens.ids(), [b""] * self._tokens.size
        for id, surface in zip(ids, self._surfaces(["", *map(self._spelling, ids), ""])[1:-1], strict=True):
            surfaces[id] = surface
        return surfaces

    def _spelling(self, id: int) -> str:
        return self._added.get(id) or self._tokens.spelling(id) or ""

    def _surfaces(self, spellings: list[str]) -> list[bytes]:
        texts = self._on_each(spellings)
        if self._byte_fallback:
            return [bytes([BYTE_TOKENS[text]]) if text in BYTE_TOKENS else text.encode() for text in texts]
        return list(map(byte_level_bytes if self._byte_level else str.encode, texts))

    def _join(self, ids: Ids) -> bytes:
        count = len(ids)
        ends = self._surfaces([self._spelling(ids[index]) for index in sorted({0, count - 1})] if count else [])
        return self._byte_decoder.join(ids, 1, count - 1).join(ends) if count > 2 else b"".join(ends)

    def to_bytes(self, ids: Ids) -> bytes:
        if not self._is_separable:
            return self.to_text(ids).encode()
        text = self._join(ids).decode(errors="surrogateescape")
        return "".join(self._on_whole([text])).encode(errors="surrogateescape")

    def to_text(self, ids: Ids) -> str:
        if self._is_separable:
            try:
                return "".join(self._on_whole([self._join(ids).decode()]))
            except UnicodeDecodeError:
                pass  # What becomes of stray bytes depends on the tokens around them.
        return "".join(self._on_all(list(map(self._spelling, ids.to_list()))))


def _spaced(tokens: list[str]) -> list[str]:
    return tokens[:1] + [f" {token}" for token in tokens[1:]]
