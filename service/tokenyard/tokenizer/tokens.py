"""What each id is called."""

from collections.abc import Iterator
from itertools import compress, count

from tokenyard import spec
from tokenyard.formats.spelling import BYTE_PIECES, spell, unspell
from tokenyard.kernel.core.vocabulary import Vocabulary


class Tokens:
    """A model's tokens and the added ones, by id."""

    def __init__(self, tokenizer: spec.Spec) -> None:
        model = tokenizer.model
        self.vocabulary = Vocabulary(model.tokens)
        self.added = {token.id: token.content for token in tokenizer.added_tokens}
        self.size = max([len(model.tokens), *(id + 1 for id in self.added)])
        self._raw_bytes, self._excluded = model.byte_level, model.excluded
        self._spelled_bytes = any(isinstance(step, spec.ByteLevel) for step in tokenizer.pre_tokenizers)
        self._byte_fallback = isinstance(model, spec.Bpe | spec.Unigram) and model.byte_fallback
        self._space_mark = _space_mark(tokenizer).encode()

    def ids(self) -> list[int]:
        """Those that are tokens. A vocabulary can have gaps."""
        return sorted({*compress(count(), self.vocabulary), *self.added})

    def stored(self) -> Iterator[bytes]:
        """The model's form of every id, empty where it has none."""
        yield from self.vocabulary
        yield from [b""] * (self.size - len(self.vocabulary))

    def _stored(self, id: int) -> bytes:
        return self.vocabulary[id] if 0 <= id < len(self.vocabulary) else b""

    def spelling(self, id: int) -> str | None:
        if id in self.added:
            return self.added[id]
        stored = self._stored(id)
        return (spell(stored) if self._raw_bytes and id not in self._excluded else stored.decode()) or None

    def content(self, id: int) -> bytes:
        """The bytes of text that the token stands for."""
        if id in self.added:
            return self.added[id].encode()
        stored = self._stored(id)
        if self._byte_fallback and stored in BYTE_PIECES:
            return bytes([BYTE_PIECES[stored]])
        if self._raw_bytes:
            return stored
        return (unspell(stored.decode()) or stored) if self._spelled_bytes else stored.replace(self._space_mark, b" ")

    def search(self, query: str) -> list[int]:
        text = query.encode(errors="replace")
        if self._raw_bytes:
            other_form = unspell(query) or text
        elif self._spelled_bytes:
            other_form = spell(text).encode()
        else:
            other_form = text.replace(b" ", self._space_mark)
        found = {id for form in {text, other_form} for id in self.vocabulary.containing(form)}
        return sorted(found.union(id for id, content in self.added.items() if query in content))


def _space_mark(tokenizer: spec.Spec) -> str:
    """What the vocabulary writes for a space."""
    for step in (*tokenizer.pre_tokenizers, *tokenizer.normalizers):
        if isinstance(step, spec.Metaspace):
            return step.replacement
        if isinstance(step, spec.Replace) and step.content == spec.SPACE_MARK:
            return spec.SPACE_MARK
    return " "
