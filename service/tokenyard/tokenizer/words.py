"""Counting words, for comparisons and for the trainers."""

from collections.abc import Sequence

from tokenyard import spec
from tokenyard.kernel.train.word_counter import WordCounts
from tokenyard.tokenizer import unicode
from tokenyard.tokenizer.plan import Pipeline


def count_words(text: str) -> int:
    """Runs of characters other than white space."""
    return unicode.members("white").count_runs(text)


class WordCounter(WordCounts):
    """A corpus's distinct words, made by the stages that will serve the trained tokenizer."""

    def __init__(
        self,
        normalizers: Sequence[spec.Normalizer],
        pre_tokenizers: Sequence[spec.PreTokenizer],
        special_tokens: Sequence[str] = (),
    ) -> None:
        untrained = spec.Spec(
            model=spec.Bpe(tokens=(), byte_level=any(isinstance(step, spec.ByteLevel) for step in pre_tokenizers)),
            added_tokens=tuple(spec.AddedToken(id, content) for id, content in enumerate(special_tokens)),
            normalizers=tuple(normalizers),
            pre_tokenizers=tuple(pre_tokenizers),
        )
        super().__init__(Pipeline(untrained).stages)
