"""How well a tokenizer does on text that it was not trained on, at its own size and at smaller ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from tokenyard.spec import Bpe, Spec
from tokenyard.tokenizer import Tokenizer, count_words
from tokenyard.training.vocabulary import Trained

_SMALLER_SHARES = (1 / 8, 1 / 4, 1 / 2, 3 / 4)


@dataclass(frozen=True)
class Row:
    vocab_size: int
    bytes_per_token: float
    tokens_per_word: float
    unknown_rate: float


@dataclass(frozen=True)
class Report:
    held_out: bool
    """False if the corpus had no text to spare, so that the rows were measured on training text."""
    text_bytes: int
    rows: list[Row]


class Excerpts:
    """Passages at even steps through a stream of any length: every tenth, or fewer so as to stay within a size."""

    def __init__(self, step: int = 10, max_chars: int = 1 << 20) -> None:
        self.passages: list[str] = []
        self._step, self._max_chars = step, max_chars
        self._seen = self._chars = 0

    def offer(self, passage: str) -> None:
        self._seen += 1
        if self._seen % self._step:
            return
        self.passages.append(passage)
        self._chars += len(passage)
        if self._chars > self._max_chars:
            self.passages, self._step = self.passages[1::2], self._step * 2
            self._chars = sum(map(len, self.passages))


def measure(trained: Trained, passages: Sequence[str], *, held_out: bool) -> Report:
    text_bytes = sum(len(passage.encode(errors="surrogatepass")) for passage in passages)
    words = sum(map(count_words, passages))
    rows = []
    for size in _sizes(trained):
        tokenizer = Tokenizer(_without_last_merges(trained.spec, trained.vocab_size - size))
        tokens = unknown = 0
        for passage in passages:
            encoding = tokenizer.encode(passage, add_special_tokens=False, special_tokens="parse")
            tokens += len(encoding)
            unknown += encoding.unknown
        rows.append(Row(size, text_bytes / max(tokens, 1), tokens / max(words, 1), unknown / max(tokens, 1)))
    return Report(held_out, text_bytes, rows)


def _sizes(trained: Trained) -> list[int]:
    """Shares of the vocabulary or, where most of that is the alphabet, of its merges."""
    full, merges = trained.vocab_size, len(trained.merges)
    if merges > full * 3 / 4:
        smaller = {max(int(full * share), full - merges) for share in _SMALLER_SHARES}
    else:
        smaller = {full - merges + int(merges * share) for share in _SMALLER_SHARES}
    return sorted(smaller | {full})


def _without_last_merges(spec: Spec, dropped: int) -> Spec:
    """Training to a smaller size would have made the same merges, and stopped sooner."""
    model = spec.model
    if isinstance(model, Bpe) and model.merges:
        return replace(spec, model=replace(model, merges=model.merges[: len(model.merges) - dropped]))
    return replace(spec, model=replace(model, tokens=model.tokens[: len(model.tokens) - dropped]))
