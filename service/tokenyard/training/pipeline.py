"""From a corpus to a tokenizer and its report."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol

from tokenyard.errors import TrainingError
from tokenyard.kernel.train.word_counter import WordCounts
from tokenyard.spec import SPACE_MARK, Algorithm
from tokenyard.training import bpe, byte_bpe, sentencepiece_bpe, unigram, word, wordpiece
from tokenyard.training.options import Options
from tokenyard.training.progress import Progress, silent
from tokenyard.training.report import Excerpts, Report, measure
from tokenyard.training.vocabulary import Trained, Words


class Trainer(Protocol):
    def word_counter(self, options: Options) -> WordCounts: ...
    def train(self, words: Words, options: Options, progress: Progress) -> Trained: ...


TRAINERS: dict[Algorithm, Trainer] = {
    "word": word,
    "bpe": bpe,
    "byte-bpe": byte_bpe,
    "sentencepiece-bpe": sentencepiece_bpe,
    "wordpiece": wordpiece,
    "unigram": unigram,
}


class Training:
    """Counts a corpus's words, once, and trains from the counts."""

    def __init__(self, passages: Iterable[str], options: Options, progress: Progress = silent) -> None:
        self._options, self._progress = options, progress
        self._trainer = TRAINERS[options.algorithm]
        self._held_out, self._any_text = Excerpts(step=10), Excerpts(step=1)
        self._words = self._count(map(self._take_excerpt, passages))
        if not any(word.decode().replace(SPACE_MARK, " ").strip() for word in self._words):
            raise TrainingError("The corpus is empty: it has no text but white space and special tokens.")

    def train(self) -> Trained:
        """The tokenizer, learnt from every word of the corpus."""
        return self._trainer.train(self._words, self._options, self._progress)

    def report(self, trained: Trained) -> Report:
        """Measures a stand-in that is trained without the held-out text, so that `trained` can learn from all of it."""
        held_out = self._count(self._held_out.passages)
        rest = {word: left for word, count in self._words.items() if (left := count - held_out.get(word, 0))}
        if held_out and rest:
            # What is left may be too little for the options, such as for `--min-count`.
            with suppress(TrainingError):
                stand_in = self._trainer.train(rest, self._options, self._stand_in_progress)
                return measure(stand_in, self._held_out.passages, held_out=True)
        return measure(trained, self._any_text.passages, held_out=False)

    def _count(self, passages: Iterable[str]) -> Words:
        counter = self._trainer.word_counter(self._options)
        for passage in passages:
            counter.add(passage)
        return dict(counter.items())

    def _take_excerpt(self, passage: str) -> str:
        self._held_out.offer(passage)
        self._any_text.offer(passage)
        return passage

    def _stand_in_progress(self, stage: str, done: int, total: int | None) -> None:
        self._progress(f"{stage} for the report", done, total)
