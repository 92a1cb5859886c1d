"""The little that a tokenizer class takes from a folder's main file."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from msgspec import Raw, Struct

from tokenyard import spec
from tokenyard.formats.components import read_components
from tokenyard.formats.content import read_json
from tokenyard.formats.numbering import check_ids, merge_ids
from tokenyard.formats.post_processors import read_wrapping
from tokenyard.formats.sidecars import TokenEntry

Model = Literal["BPE", "Unigram", "WordPiece"]
Scored = list[tuple[str, float]]


@dataclass
class Vocabulary:
    model: Model | None
    """None for the generic class, which takes any."""
    ids: dict[str, int]
    merges: list[tuple[int, int]] = field(default_factory=list)
    scored: Scored = field(default_factory=list)
    charsmap: bytes = b""
    wrapping: spec.Wrapping | None = None
    """What the post-processor of a `tokenizer.json` does, if there is one."""
    control_tokens: list[TokenEntry] | None = None
    """The pieces of a `.model` file that become added tokens."""

    @classmethod
    def of_scored(cls, scored: Scored) -> Self:
        check_ids(range(len(scored)))
        return cls("Unigram", {token: id for id, (token, _) in enumerate(scored)}, scored=scored)


class _NumberedToken(TokenEntry):
    id: int | None = None


class _Model(Struct):
    vocab: Raw
    merges: Raw = Raw()


class TokenizerJson(Struct):
    model: _Model
    added_tokens: list[_NumberedToken] = []
    normalizer: Any = None
    post_processor: Any = None
    padding: Any = None

    def numbered_tokens(self) -> dict[int, TokenEntry]:
        return {token.id: as_entry(token) for token in self.added_tokens if token.id is not None}

    def vocabulary(self) -> Vocabulary:
        if bytes(memoryview(self.model.vocab)[:1]) == b"[":
            vocabulary = Vocabulary.of_scored(read_json(self.model.vocab, Scored, "model.vocab"))
        else:
            ids = read_json(self.model.vocab, dict[str, int], "model.vocab")
            merges = read_json(self.model.merges or b"[]", list[str | tuple[str, str]], "model.merges")
            vocabulary = Vocabulary("BPE" if self.model.merges else "WordPiece", ids, merge_ids(merges, ids))
        vocabulary.charsmap = self._charsmap()
        vocabulary.wrapping = None if self.post_processor is None else read_wrapping(self.post_processor)
        return vocabulary

    def _charsmap(self) -> bytes:
        steps = self.normalizer.get("normalizers", [self.normalizer]) if isinstance(self.normalizer, dict) else None
        for step in steps if isinstance(steps, list) else ():
            if isinstance(step, dict) and step.get("type") == "Precompiled":
                return bytes(read_components(step, "normalizer", spec.Normalizer)[0].precompiled_charsmap)
        return b""


def as_entry(token: TokenEntry | spec.AddedToken) -> TokenEntry:
    return TokenEntry(*(getattr(token, name) for name in TokenEntry.__struct_fields__))
