"""Fuzz targets for encoding and for split patterns, which are held to the oracles."""

import random
from functools import cache

from tests.support.engines import TINY_CACHE_MB, real_tables
from tests.support.oracles import oracle, special_tokens_mode
from tests.support.patterns import ALPHABET, BEHAVIORS, assert_words, random_pattern, split, tokenizers_words
from tests.support.texts import FRAGMENTS
from tokenyard.tokenizer import Sample, Tokenizer
from tokenyard.tokenizer.matchers import needs_regex

PROBE = "ab ba abab " + "".join(FRAGMENTS)
VOCABULARIES = ("gpt2", "smollm2", "cl100k_base", "o200k_base", "bert", "t5", "albert", "t5-sp", "mistral-v1")


@cache
def evicting(name):
    return Tokenizer(real_tables(name), cache_mb=TINY_CACHE_MB)


def encode_text(data):
    """The first byte picks a vocabulary. Ids equal its oracle's, and the other paths hold together."""
    name, text = VOCABULARIES[sum(data[:1]) % len(VOCABULARIES)], data[1:].decode(errors="ignore")
    tokenizer, mode = evicting(name), special_tokens_mode(oracle(name))
    expected = oracle(name).encode(text)
    assert tokenizer.encode(text, special_tokens=mode).ids == expected, (name, text)
    assert tokenizer.count(text, special_tokens=mode) == len(expected)
    assert tokenizer.decode(expected) == oracle(name).decode(expected)
    assert all(start <= end <= len(text) for start, end in tokenizer.encode(text, offset_unit="char").offsets)
    if tokenizer.algorithm != "wordpiece":
        sample = Sample(alpha=0.1, seed=0) if tokenizer.algorithm == "unigram" else Sample(dropout=0.3, seed=0)
        tokenizer.decode(tokenizer.encode(text, sample=sample).ids)


def split_text(data):
    """Up to three patterns, a line each, then a text. Compiled patterns split it as `tokenizers` does."""
    rng, (*patterns, text) = random.Random(data), data.decode(errors="ignore").split("\n", 3)
    splits = [split(pattern, rng.choice(list(BEHAVIORS)), rng.random() < 0.2) for pattern in patterns if pattern]
    if not splits or not text or any(map(needs_regex, splits)):
        return
    try:
        expected = tokenizers_words(splits, [text])
    except BaseException as error:  # It refuses the pattern, or gives up backtracking with a panic.
        if "Onig" not in str(error):
            raise
        return
    assert_words(splits, [text], expected)


def seed_patterns():
    """A generated pattern gets a short text, since on a long one the oracle can backtrack until it gives up."""
    rng = random.Random(0)
    usual = [r" ?\p{L}+|\d{1,3}|\s+(?!\S)", "", "", PROBE]
    generated = [*(random_pattern(rng, 0) for _ in range(3)), "".join(rng.sample(ALPHABET, 16))]
    return ["\n".join(lines).encode() for lines in (usual, generated)]


def seed_texts():
    return [bytes([index]) + PROBE.encode() for index in range(len(VOCABULARIES))]
