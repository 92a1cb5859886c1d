"""Unigram, as in T5: each piece has a score, its log probability, and the split with the highest sum wins.

>>> scores = {"hug": -3, "s": -2, "hu": -4, "gs": -4}
>>> splits("hugs", scores)
{('hu', 'gs'): -8.0, ('hug', 's'): -5.0}
>>> encode("hugs", scores)
['hug', 's']

Characters that no piece covers are unknown, and a run of them is one token:

>>> encode("hug??s", scores)
['hug', '<unk>', 's']

The fast twin is `kernel/models/unigram.pyx`.
"""

import math
from collections.abc import Mapping

UNKNOWN = "<unk>"
UNKNOWN_PENALTY = 10  # An unknown character scores this far below the rarest piece.


def encode(word: str, scores: Mapping[str, float]) -> list[str]:
    """Viterbi's algorithm: the best split of `word[:end]` is the best split of a shorter start, and one more piece."""
    unknown_score = min(scores.values()) - UNKNOWN_PENALTY
    best: list[tuple[float, list[str]]] = [(0.0, [])]
    for end in range(1, len(word) + 1):
        candidates = []
        for start, (score, tokens) in enumerate(best):
            piece = word[start:end]
            if piece in scores:
                candidates.append((score + scores[piece], [*tokens, piece]))
            elif len(piece) == 1:
                candidates.append((score + unknown_score, tokens if tokens[-1:] == [UNKNOWN] else [*tokens, UNKNOWN]))
        best.append(max(candidates, key=lambda candidate: candidate[0]))  # In a tie, the longest last piece wins.
    return best[-1][1]


def splits(word: str, scores: Mapping[str, float]) -> dict[tuple[str, ...], float]:
    """Every way to write the word in pieces, and its score. There can be exponentially many."""
    if not word:
        return {(): 0.0}
    return {
        (word[:size], *rest): scores[word[:size]] + score
        for size in range(1, len(word) + 1)
        if word[:size] in scores
        for rest, score in splits(word[size:], scores).items()
    }


def split_probabilities(word: str, scores: Mapping[str, float], alpha: float) -> dict[tuple[str, ...], float]:
    """How often sampling draws each split: in proportion to its probability, to the power `alpha`.

    >>> split_probabilities("hugs", {"hug": -3, "s": -2, "hu": -4, "gs": -4}, alpha=0)
    {('hu', 'gs'): 0.5, ('hug', 's'): 0.5}
    """
    weights = {split: math.exp(alpha * score) for split, score in splits(word, scores).items()}
    total = sum(weights.values())
    return {split: weight / total for split, weight in weights.items()}
