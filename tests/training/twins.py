"""The trainers' kernels in plain Python, recounting everything at every step."""

import math
from collections import Counter
from fractions import Fraction
from itertools import pairwise


def merges(words, *, by_likelihood=False, min_count=1, prefix=""):
    """Takes `(symbols, count)` for each word. Yields each merge's two symbols and score, until no pair is left."""
    while True:
        symbol_counts, pair_counts = Counter(), Counter()
        for symbols, count in words:
            for symbol in symbols:
                symbol_counts[symbol] += count
            for pair in pairwise(symbols):
                pair_counts[pair] += count
        scores = {
            (left, right): Fraction(count, symbol_counts[left] * symbol_counts[right] if by_likelihood else 1)
            for (left, right), count in pair_counts.items()
            if count >= min_count
        }
        if not scores:
            return
        left, right = max(scores, key=scores.get)  # The first of equals, and they are in reading order.
        yield left, right, float(scores[left, right])
        words = [(merged(symbols, left, right, prefix), count) for symbols, count in words]


def merged(symbols, left, right, prefix):
    result = []
    for symbol in symbols:
        if result and (result[-1], symbol) == (left, right):
            result[-1] = left + right.removeprefix(prefix)
        else:
            result.append(symbol)
    return result


def seed_counts(words, max_length):
    counts, followers = Counter(), {}
    for word, count in words.items():
        for start in range(len(word)):
            for end in range(start + 1, min(start + max_length, len(word)) + 1):
                counts[word[start:end]] += count
                followers.setdefault(word[start:end], set()).add(word[end : end + 1])

    def always_goes_on_alike(piece):
        return len(piece) < max_length and len(followers[piece]) == 1 and followers[piece] != {""}

    return {
        piece: count
        for piece, count in sorted(counts.items())
        if len(piece) == 1 or (count > 1 and not always_goes_on_alike(piece))
    }


def splits(text, pieces):
    if not text:
        yield []
    for piece in pieces:
        if text.startswith(piece):
            yield from ([piece, *rest] for rest in splits(text[len(piece) :], pieces))


def probabilities(counts):
    return {piece: count / sum(counts.values()) for piece, count in counts.items()}


def expected_counts(words, counts):
    """One round of EM, over every split of every word."""
    chance, expected = probabilities(counts), dict.fromkeys(counts, 0)
    for word, count in words.items():
        weighed = [(split, math.prod(map(chance.get, split))) for split in splits(word, counts)]
        total = sum(weight for _, weight in weighed)
        for split, weight in weighed:
            for piece in split:
                expected[piece] += count * weight / total
    return {piece: max(count, 0.01) for piece, count in expected.items()}


def loss(piece, counts):
    if len(piece) == 1:
        return math.inf
    chance = probabilities(counts)
    others = [split for split in splits(piece, counts) if split != [piece]]
    best = max(math.prod(chance[part] + chance[piece] for part in split) for split in others)
    return counts[piece] * math.log(chance[piece] / best)
