"""Training BPE and WordPiece: merge the pair of neighbours with the best score, count again, and repeat.

BPE scores a pair by how often it occurs. `ug` is in 10 + 5 + 5 words of this corpus:

>>> from itertools import islice
>>> corpus = {"hug": 10, "pug": 5, "pun": 12, "bun": 4, "hugs": 5}
>>> list(islice(bpe_merges([(list(word), count) for word, count in corpus.items()]), 3))
[('u', 'g', 20.0), ('u', 'n', 16.0), ('h', 'ug', 15.0)]

WordPiece divides that by how often each of the two symbols occurs, which favours symbols that are seldom apart. `##u`
is in every word, so its pairs lose to `##g ##s`, which scores 5 / (20 × 5):

>>> next(wordpiece_merges(corpus))
('##g', '##s', 0.05)

The fast twin is `kernel/train/merge_learner.pyx`, which updates the counts instead of counting again.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise

Words = Sequence[tuple[list[str], int]]  # Each distinct word's symbols, and how often it occurs.
Merge = tuple[str, str, float]  # Two symbols and their score.


def bpe_merges(words: Words, min_count: int = 1) -> Iterator[Merge]:
    """Yields merges until no pair occurs `min_count` times. Of equal scores, the pair that occurs first wins."""
    while counts := count_pairs(words, min_count):
        left, right = max(counts, key=counts.__getitem__)
        yield left, right, float(counts[left, right])
        words = [(replace_pair(symbols, left, right, left + right), count) for symbols, count in words]


def wordpiece_merges(corpus: Mapping[str, int], min_count: int = 1) -> Iterator[Merge]:
    words = [([word[0], *(f"##{character}" for character in word[1:])], count) for word, count in corpus.items()]
    while counts := count_pairs(words, min_count):
        alone = count_symbols(words)
        scores = {(a, b): Fraction(count, alone[a] * alone[b]) for (a, b), count in counts.items()}
        left, right = max(scores, key=scores.__getitem__)
        yield left, right, float(scores[left, right])
        merged = left + right.removeprefix("##")
        words = [(replace_pair(symbols, left, right, merged), count) for symbols, count in words]


def count_pairs(words: Words, min_count: int) -> dict[tuple[str, str], int]:
    counts: Counter[tuple[str, str]] = Counter()
    for symbols, count in words:
        for pair in pairwise(symbols):
            counts[pair] += count
    return {pair: count for pair, count in counts.items() if count >= min_count}


def count_symbols(words: Words) -> Counter[str]:
    counts: Counter[str] = Counter()
    for symbols, count in words:
        for symbol in symbols:
            counts[symbol] += count
    return counts


def replace_pair(symbols: list[str], left: str, right: str, merged: str) -> list[str]:
    result: list[str] = []
    for symbol in symbols:
        if result and (result[-1], symbol) == (left, right):
            result[-1] = merged
        else:
            result.append(symbol)
    return result
