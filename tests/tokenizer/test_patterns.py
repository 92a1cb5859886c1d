"""Compiled patterns, and the boundaries derived from them, against `tokenizers` and tiktoken."""

import itertools
import random
from functools import cache

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from tokenizers import Regex, normalizers

from tests.support.patterns import (
    BEHAVIORS,
    assert_words,
    llama_cpp_chains,
    llama_cpp_patterns,
    random_pattern,
    random_texts,
    split,
    tiktoken_words,
    tokenizers_words,
)
from tests.support.texts import documents, fragment_texts
from tokenyard import spec
from tokenyard.errors import ArtifactError
from tokenyard.formats import PATTERNS
from tokenyard.kernel.stages.text import Stages
from tokenyard.tokenizer.matchers import needs_regex
from tokenyard.tokenizer.normalizers import normalizer_stages
from tokenyard.tokenizer.patterns import segmenter
from tokenyard.tokenizer.plan import normalized
from tokenyard.tokenizer.pre_tokenizers import pre_tokenizer_steps, segmenter_before

LLAMA_CPP_ONLY = r"\p{AFMoE_digits}"  # A name for code of its own, and no regular expression.
FOUR_IN_A_ROW = ["".join(four) for four in itertools.product("('/Ls中\u03017 \n\t", repeat=4)]
SHORT_TEXTS = [*random_texts(random.Random(0), 400), "I'LL've", "it'ſ", "<sentinel:12>IMGIMGABZ", "1234567 89"]
MAYBE_EMPTY = ["", "", "", "", "|", "|a*", r"|\b", "|$"]
seeded = st.integers(0, 2**32).map(random.Random)


@cache
def texts():
    spaces = "".join(f"a{' ' * size}" for size in (5, 64, 65, 513, 1300))
    return [
        *SHORT_TEXTS,
        *fragment_texts(200),
        *(text[:1500] for text in documents()),
        spaces,
        "".join(FOUR_IN_A_ROW[::7]),
    ]


@pytest.fixture
def any_segmenter(monkeypatch):
    """Derived rules are used even where they are too few to pay."""
    monkeypatch.setattr(segmenter, "_ENOUGH_SEGMENTS", 0)
    yield
    segmenter.derive_segmenter.cache_clear()


def test_llama_cpps_patterns_and_chains_split_as_in_tokenizers():
    for chain in dict.fromkeys([*llama_cpp_chains(), *zip(llama_cpp_patterns())]):
        if splits := [split(pattern) for pattern in chain if pattern != LLAMA_CPP_ONLY]:
            assert_words(splits, texts(), tokenizers_words(splits, texts()))


def test_llama_cpps_patterns_split_as_in_tiktoken():
    for pattern in llama_cpp_patterns():
        if not needs_regex(step := spec.TiktokenSplit(pattern)):
            assert_words([step], SHORT_TEXTS, tiktoken_words(pattern, SHORT_TEXTS))


def test_nearly_all_of_llama_cpps_patterns_are_compiled():
    assert len(llama_cpp_patterns()) == 45
    assert sum(not needs_regex(split(pattern)) for pattern in llama_cpp_patterns()) >= 42
    assert sum(not needs_regex(spec.TiktokenSplit(pattern)) for pattern in llama_cpp_patterns()) >= 42


@pytest.mark.parametrize("name", PATTERNS)
def test_a_named_pattern_is_compiled_and_has_a_segment_for_most_words(name):
    step, short = spec.TiktokenSplit(PATTERNS[name]), FOUR_IN_A_ROW + SHORT_TEXTS
    assert assert_words([step], short, tiktoken_words(step.regex, short)).compiled
    steps, text = pre_tokenizer_steps(step, raw_bytes=True, is_first=True), "".join(documents())
    assert len(segmenter_before(steps).segments(text)) > 0.9 * len(Stages([steps[0].stage]).parts(text))


@pytest.mark.usefixtures("any_segmenter")
@settings(max_examples=80)
@given(seeded, st.lists(st.tuples(st.sampled_from(list(BEHAVIORS)), st.booleans()), min_size=1, max_size=3))
def test_generated_chains_split_as_in_tokenizers(rng, options):
    splits = [split(random_pattern(rng, rng.randrange(3)) + rng.choice(MAYBE_EMPTY), *each) for each in options]
    assume(not any(map(needs_regex, splits)))  # About one in a hundred is too large.
    sample = random_texts(rng, 100)
    assert_words(splits, sample, tokenizers_words(splits, sample))


@pytest.mark.usefixtures("any_segmenter")
@settings(max_examples=60)
@given(seeded)
def test_generated_patterns_split_as_in_tiktoken(rng):
    pattern, sample = random_pattern(rng, rng.randrange(3)), random_texts(rng, 100)
    assert_words([spec.TiktokenSplit(pattern)], sample, tiktoken_words(pattern, sample))


@settings(max_examples=60)
@given(seeded, st.sampled_from(MAYBE_EMPTY))
def test_generated_patterns_replace_as_in_tokenizers(rng, maybe_empty):
    pattern = random_pattern(rng, 1) + maybe_empty
    ours = Stages(normalizer_stages(spec.Replace(spec.Pattern(regex=pattern), "-"), origins_matter=False))
    theirs = normalizers.Replace(Regex(pattern), "-")
    for text in random_texts(rng, 50):
        assert normalized(ours, text) == theirs.normalize_str(text)


SYNTAX_TEXTS = [
    *SHORT_TEXTS,
    "aB ab AB c C",
    "]-^&{x}",
    "a\n\nb\n",
    "KkK ǅǆ σςΣ ß ﬆ St",
    "\x07\x1b\x0b\x0c fF9",
    "aaaaaaa",
]


SYNTAX = r"""
a(?i)b|c (?i)a(?-i:b) (?i:[k-s]+|σ|ǆ) (?i:[^k\s]) (?i:\p{Lu})a (?i:[^a[^b]]) a{1,3}+ ba{2}? a{,2}b
[]a] [^]a] [a\]-] [+--a] [\^&]+ {x} (?m:.)b ^.|.$ (?>a+)b (?<name>a)b \h+ [\a\e\v\f] \x41\u0061
\p{Hiragana}|\p{Latn}+ \p{lowercase_letter}+ \p{Emoji_Presentation} [\w&&[^\d]]+ a(?=\s+)
"""


@pytest.mark.parametrize("pattern", SYNTAX.split())
def test_syntax_that_the_dialects_may_read_differently(pattern):
    splits = [split(pattern)]
    compiled = assert_words(splits, SYNTAX_TEXTS, tokenizers_words(splits, SYNTAX_TEXTS)).compiled
    if "--" not in pattern:  # To tiktoken it is a difference of classes.
        assert compiled
        assert assert_words([spec.TiktokenSplit(pattern)], SYNTAX_TEXTS, tiktoken_words(pattern, SYNTAX_TEXTS)).compiled


@pytest.mark.parametrize(
    "pattern", [r"(a)\1", "a(?=bb)", "(?:a|b)++1", "(?i:st)", "(?:a|b)*a[ab]{20}", "(?:a{200}){200}|b"]
)
def test_what_no_small_automaton_can_do_is_left_to_regex(pattern):
    splits = [split(pattern), split(r"\s+")]
    assert not assert_words(splits, SYNTAX_TEXTS, tokenizers_words(splits, SYNTAX_TEXTS)).compiled


@pytest.mark.parametrize(
    "pattern",
    ["(a", "a)", "[a", "[z-a]", "*a", "a\\", r"\p{Nothing}", r"\x{110000}", "(" * 5000, "(?a)(?u)x", "(?V0)x"],
    ids=lambda pattern: pattern[:12],
)
def test_a_malformed_pattern_is_refused(pattern):
    with pytest.raises(ArtifactError, match="not a regular expression"):
        pre_tokenizer_steps(split(pattern), raw_bytes=True, is_first=True)


@pytest.mark.parametrize("pattern", ["a{9999999}", "(?:(a{100}|b){100}c){100,}"])
def test_counts_that_would_fill_the_memory_are_refused(pattern):
    with pytest.raises(ArtifactError, match="Lower its counts"):
        pre_tokenizer_steps(split(pattern), raw_bytes=True, is_first=True)


@pytest.mark.parametrize(
    ("pattern", "size"), [("a*b|a", 1), ("(?:aaa)*b|aa", 2), (r"a*\n|a{300}", 300), ("(?:a+)+b|a", 1)]
)
def test_a_pattern_that_reads_far_ahead_and_fails_does_not_read_it_all_again(pattern, size):
    """In quadratic time this would take an hour."""
    (step,) = pre_tokenizer_steps(split(pattern), raw_bytes=True, is_first=True)
    words = Stages([step.stage]).parts("a" * 1_200_000)
    assert len(words) == 1_200_000 // size


@pytest.mark.parametrize("pattern", ["[aé]*b|a", "(?:[aé]{3})*b|é", "é[aé]{150}b|a+?é", r"(?<=é)[aé]+\n|a"])
def test_long_attempts_find_the_same_matches(pattern):
    rng, splits = random.Random(0), [split(pattern)]
    long = ["".join(rng.choices("aéb\n", (200, 200, 1, 1), k=3000)) for _ in range(20)]
    assert assert_words(splits, long, tokenizers_words(splits, long)).compiled


def test_words_and_removed_text_over_many_windows():
    long = ["ab  1 " * 9000, "a1" * 20_000 + " "]
    for splits in (
        [split(r"\s+", "Removed")],
        [split(r"\b\w", "Removed"), split(r"\d")],
        [split(r"\d", "Removed", True)],
    ):
        assert_words(splits, long, tokenizers_words(splits, long))
