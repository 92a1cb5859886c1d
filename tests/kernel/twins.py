"""Each of the kernel's algorithms in plain Python, as slow and as obvious as can be."""

import itertools
import math


def bpe(symbols, ranks):
    """`ranks` maps a pair of symbols to its rank."""
    symbols = list(symbols)
    while ranked := [(ranks[pair], at) for at, pair in enumerate(itertools.pairwise(symbols)) if pair in ranks]:
        _, at = min(ranked)
        symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]
    return symbols


def wordpiece(word, vocabulary):
    tokens = []
    while word:
        prefix = "##" if tokens else ""
        size = next((size for size in range(len(word), 0, -1) if prefix + word[:size] in vocabulary), None)
        if size is None:
            return ["[UNK]"]
        tokens.append(prefix + word[:size])
        word = word[size:]
    return tokens


def splits(word, scores):
    """Every way to write the word with the scored pieces, and its score."""
    if not word:
        return {(): 0.0}
    return {
        (word[:size], *rest): scores[word[:size]] + score
        for size in range(1, len(word) + 1)
        if word[:size] in scores
        for rest, score in splits(word[size:], scores).items()
    }


def split_probabilities(word, scores, alpha):
    weights = {split: math.exp(alpha * score) for split, score in splits(word, scores).items()}
    return {split: weight / sum(weights.values()) for split, weight in weights.items()}


def cut(text, kinds, rules, edge):
    padded = [edge, *(kinds[character] for character in text), edge]
    ends = [
        at
        for at in range(1, len(text))
        if any(all(kind in side for kind, side in zip(padded[at - 1 : at + 3], rule, strict=True)) for rule in rules)
    ]
    return [text[start:end] for start, end in itertools.pairwise([0, *ends, len(text)]) if start < end]
