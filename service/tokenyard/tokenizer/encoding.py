"""What `encode` takes and gives."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from tokenyard.kernel.core.ids import Ids
from tokenyard.tokenizer.tokens import Tokens

SpecialTokens = Literal["text", "parse", "reject"]
OffsetUnit = Literal["char", "byte", "utf16"]


class Sample(Struct, frozen=True, forbid_unknown_fields=True):
    """Draws a split at random, for subword regularisation."""

    alpha: (
        Annotated[float, Meta(description="Unigram: each split is drawn by its probability to this power.")] | None
    ) = None
    dropout: Annotated[float, Meta(description="BPE: the chance, from 0 to 1, that a merge is skipped.")] | None = None
    seed: Annotated[int, Meta(description="The same seed gives the same split. Random if left out.")] | None = None


class Encoding:
    """One text's tokens. Each list is made when it is asked for."""

    __slots__ = ("_has_offsets", "_ids", "_tokens", "_unknown_id")

    def __init__(self, ids: Ids, tokens: Tokens, unknown_id: int | None, has_offsets: bool) -> None:
        self._ids, self._tokens, self._unknown_id, self._has_offsets = ids, tokens, unknown_id, has_offsets

    def __len__(self) -> int:
        return len(self._ids)

    def __repr__(self) -> str:
        return f"<Encoding of {len(self)} tokens>"

    @property
    def ids(self) -> list[int]:
        return self._ids.to_list()

    @property
    def tokens(self) -> list[str]:
        """As the vocabulary spells them."""
        ids = self.ids
        spellings = {id: self._tokens.spelling(id) or "" for id in set(ids)}
        return [spellings[id] for id in ids]

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each token's `[start, end)` in the text as sent. Tokens inside one character share its span."""
        self._require_offsets()
        return self._ids.offsets()

    @property
    def unknown(self) -> int:
        """How many are the unknown token."""
        return 0 if self._unknown_id is None else self._ids.occurrences(self._unknown_id)

    def ids_json(self) -> bytes:
        return self._ids.to_json()

    def offsets_json(self) -> bytes:
        self._require_offsets()
        return self._ids.offsets_to_json()

    def _require_offsets(self) -> None:
        if not self._has_offsets:
            raise ValueError('Offsets were not asked for. Call encode(text, offset_unit="char").')
