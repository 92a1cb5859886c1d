"""The compiled trainers equal the reference on random corpora. Small alphabets make ties and overlaps common."""

import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.training.support import repeated, spelled_merges, train
from tokenyard.kernel.train.merge_learner import MergeLearner
from tokenyard.kernel.train.piece_learner import PieceLearner
from tokenyard.reference import bpe, train_merges, train_unigram, word_level
from tokenyard.tokenizer import Tokenizer


def corpora(max_word, max_words):
    word = st.text("ab", min_size=1, max_size=max_word) | st.text("abcéж", min_size=1, max_size=max_word)
    return st.dictionaries(word, st.integers(1, 6), min_size=1, max_size=max_words)


@given(corpora(16, 20), st.sampled_from([None, "</w>"]), st.integers(1, 4))
def test_bpe(counts, end_of_word, min_count):
    words = [([*word, *filter(None, [end_of_word])], count) for word, count in counts.items()]
    trained = train(repeated(counts), "bpe", min_count=min_count, end_of_word=end_of_word)
    assert spelled_merges(trained) == list(train_merges.bpe_merges(words, min_count=min_count))


@given(corpora(8, 10), st.sampled_from(["", "</w>"]), st.text("abcéж?", min_size=1, max_size=12))
def test_a_trained_bpe_encodes_as_the_reference_does(counts, end_of_word, word):
    trained = train(repeated(counts), "bpe", min_count=1, end_of_word=end_of_word or None)
    ranks = {(left, right): rank for rank, (left, right, _) in enumerate(spelled_merges(trained))}
    expected = bpe.encode(word, ranks, "".join(counts), end_of_word)
    assert Tokenizer(trained.spec, cache_mb=0.01).encode(word).tokens == expected


@given(st.text("abé1 .,_", max_size=60), st.text("abé1 .,_", max_size=30), st.integers(1, 3))
def test_word_level(corpus, text, min_count):
    corpus += " a a a"
    trained, vocabulary = train(corpus, "word", min_count=min_count), word_level.train(corpus, min_count)
    assert [token.decode() for token in trained.spec.model.tokens] == vocabulary
    assert Tokenizer(trained.spec, cache_mb=0.01).encode(text).tokens == word_level.encode(text, vocabulary)


@given(corpora(16, 20))
def test_byte_bpe(counts):
    words = [(list(f" {word}".encode().decode("latin-1")), count) for word, count in counts.items()]
    tokens = train(" " + repeated(counts), "byte-bpe", min_count=1).spec.model.tokens
    assert tokens[256:] == [(left + right).encode("latin-1") for left, right, _ in train_merges.bpe_merges(words)]


@given(corpora(16, 20))
def test_sentencepiece_bpe(counts):
    words = [(["▁", *word], count) for word, count in counts.items()]
    assert spelled_merges(train(repeated(counts), "sentencepiece-bpe", min_count=1)) == list(
        train_merges.bpe_merges(words)
    )


@given(corpora(16, 20), st.integers(1, 4))
def test_wordpiece(counts, min_count):
    expected = train_merges.wordpiece_merges(counts, min_count)
    assert spelled_merges(train(repeated(counts), "wordpiece", min_count=min_count)) == list(expected)


def test_a_skipped_pair_stays_apart():
    learner = MergeLearner([([0, 1, 2], 3), ([0, 1], 1)], 3)
    assert learner.best() == (0, 1, 4)
    learner.skip()
    assert learner.best() == (1, 2, 3)
    learner.merge()
    assert learner.best() == (0, 3, 3)
    learner.merge()
    assert learner.best() is None
    with pytest.raises(IndexError):
        learner.merge()


@given(corpora(8, 6), st.integers(1, 6), st.randoms(use_true_random=False))
def test_unigram(words, max_length, random):
    learner, counts = PieceLearner(words.items(), max_length), train_unigram.seed_counts(words, max_length)
    assert learner.coverage() == [count * len(piece) if piece[1:] else math.inf for piece, count in counts.items()]
    for _ in range(3):
        assert [piece for piece, _ in learner.items()] == list(counts)
        learner.fit()
        counts = train_unigram.em_step(words, counts)
        assert dict(learner.items()) == pytest.approx(train_unigram.probabilities(counts))
        assert learner.losses() == pytest.approx([train_unigram.loss(piece, counts) for piece in counts], abs=1e-9)

        kept = {index for index in range(len(counts)) if random.random() < 0.7}
        learner.keep(kept)
        counts = {piece: counts[piece] for index, piece in enumerate(counts) if index in kept or len(piece) == 1}


def test_unigram_fits_a_word_whose_probability_underflows():
    """Every split of a word spells all of it, so the fitted pieces must hold each character in its true share."""
    word = "".join(chr(0x4E00 + number * number % 101) for number in range(4000))
    learner = PieceLearner([(word, 1)], 4)
    learner.fit()
    shares = Counter()
    for piece, probability in learner.items():
        for character in piece:
            shares[character] += probability
    assert train_unigram.probabilities(shares) == pytest.approx(train_unigram.probabilities(Counter(word)), rel=0.01)
