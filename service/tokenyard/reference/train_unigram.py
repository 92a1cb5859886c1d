"""Training Unigram: start from too many pieces, fit their probabilities, and drop those that are missed least.

The seeds are every character and the substrings that repeat:

>>> corpus = {"hug": 10, "hugs": 5}
>>> counts = seed_counts(corpus, max_length=3)
>>> counts
{'g': 15, 'gs': 5, 'h': 15, 'hug': 15, 's': 5, 'u': 15, 'ug': 15, 'ugs': 5}

A step of expectation maximization (EM) shares each word's count among its splits, by how probable they are. Splits
with few pieces are the most probable, so `hug` takes the counts that `h`, `u` and `g` had:

>>> for _ in range(3):
...     counts = em_step(corpus, counts)
>>> {piece: round(count) for piece, count in counts.items() if count > 0.5}
{'hug': 15, 's': 5}

`hug` is then the longer piece that would cost the most to drop:

>>> max(["gs", "hug", "ug", "ugs"], key=lambda piece: loss(piece, counts))
'hug'

`training/unigram.py` repeats fitting and dropping until the vocabulary is small enough. The fast twin of these steps
is `kernel/train/piece_learner.pyx`, which sums over the splits without listing them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping

from tokenyard.reference.unigram import splits

LEAST_COUNT = 0.01  # A piece that EM has no use for keeps this count, so that every word can still be spelled.


def seed_counts(corpus: Mapping[str, int], max_length: int) -> dict[str, float]:
    """A substring that the same character always follows is left out, since the longer one serves wherever it would."""
    counts: Counter[str] = Counter()
    followers = defaultdict(set)
    for word, count in corpus.items():
        for start in range(len(word)):
            for end in range(start + 1, min(start + max_length, len(word)) + 1):
                counts[word[start:end]] += count
                followers[word[start:end]].add(word[end : end + 1])

    def is_redundant(piece: str) -> bool:
        return len(piece) < max_length and len(followers[piece]) == 1 and followers[piece] != {""}

    return {
        piece: count
        for piece, count in sorted(counts.items())
        if len(piece) == 1 or (count > 1 and not is_redundant(piece))
    }


def probabilities(counts: Mapping[str, float]) -> dict[str, float]:
    total = sum(counts.values())
    return {piece: count / total for piece, count in counts.items()}


def em_step(corpus: Mapping[str, int], counts: Mapping[str, float]) -> dict[str, float]:
    """How often the corpus is expected to use each piece, given the probabilities that `counts` imply."""
    scores = {piece: math.log(probability) for piece, probability in probabilities(counts).items()}
    expected = dict.fromkeys(counts, 0.0)
    for word, count in corpus.items():
        weights = {split: math.exp(score) for split, score in splits(word, scores).items()}
        total = sum(weights.values())
        for split, weight in weights.items():
            for piece in split:
                expected[piece] += count * weight / total
    return {piece: max(count, LEAST_COUNT) for piece, count in expected.items()}


def loss(piece: str, counts: Mapping[str, float]) -> float:
    """How far the log-likelihood falls if the piece's best split into other pieces takes over its uses."""
    if len(piece) == 1:
        return math.inf  # Characters always stay.
    probability = probabilities(counts)
    scores = {other: math.log(probability[other] + probability[piece]) for other in counts if other != piece}
    return counts[piece] * (math.log(probability[piece]) - max(splits(piece, scores).values()))
