import itertools

from tokenyard import spec
from tokenyard.tokenizer import Tokenizer

BYTES = spec.Spec(
    model=spec.Bpe(tokens=[bytes([byte]) for byte in range(256)], byte_level=True),
    pre_tokenizers=(spec.WhitespaceSplit(),),
)


def test_counts_hits_and_misses():
    tokenizer = Tokenizer(BYTES)
    long_word = " " + "y" * 100
    for _ in range(3):
        tokenizer.count(f" a bb a{long_word}")
    stats = tokenizer.cache_stats()
    assert (stats.misses, stats.hits, stats.entries, stats.evictions) == (3, 9, 3, 0)


def test_a_word_past_the_key_limit_is_never_stored():
    tokenizer = Tokenizer(BYTES)
    assert [tokenizer.count("z" * 256) for _ in range(2)] == [256, 256]
    assert (tokenizer.cache_stats().misses, tokenizer.cache_stats().entries) == (2, 0)


def test_a_word_in_use_outlives_any_number_of_others():
    tokenizer, favourite = Tokenizer(BYTES, cache_mb=0.004), "a-long-word-with-a-record-in-the-ring"
    tokenizer.count(favourite)
    for number in range(5000):
        assert bytes(tokenizer.encode(f"{number:020}").ids) == b"%020d" % number
        assert bytes(tokenizer.encode(favourite).ids) == favourite.encode()
    stats = tokenizer.cache_stats()
    assert stats.hits == 5000
    assert stats.evictions > 4000
    assert stats.size_bytes <= stats.capacity_bytes <= 0.004 * 2**20


def test_words_that_differ_in_one_byte_or_in_length_stay_apart():
    tokenizer = Tokenizer(BYTES, cache_mb=0.01)
    words = [
        "\0" * at + letter + "\0" * (size - at - 1) for size in range(1, 35) for at in range(size) for letter in "\0a"
    ]
    for word in itertools.chain(words, words):
        assert bytes(tokenizer.encode(word).ids) == word.encode()
