"""Split patterns to test with, and ways to see the words that we and the oracles make with them."""

import ast
import re
from functools import cache

import tiktoken
from tokenizers import Regex, pre_tokenizers

from tests.support.engines import TINY_CACHE_MB
from tests.support.recent import llama_vocab_source
from tokenyard import spec
from tokenyard.tokenizer import Tokenizer, build_tables

BEHAVIORS = {
    "Isolated": "isolated",
    "Removed": "removed",
    "MergedWithPrevious": "merged_with_previous",
    "MergedWithNext": "merged_with_next",
    "Contiguous": "contiguous",
}


@cache
def llama_cpp_chains():
    """Each list of patterns in llama.cpp's source."""
    blocks = re.findall(r"regex_exprs = \{\n(.*?)\n\s*\};", llama_vocab_source().read_text("utf-8"), re.DOTALL)
    chains = (re.findall(r'^\s*("(?:[^"\\]|\\.)*")', block, re.MULTILINE) for block in blocks)
    return list(dict.fromkeys(tuple(map(ast.literal_eval, chain)) for chain in chains))


def llama_cpp_patterns():
    return list(dict.fromkeys(pattern for chain in llama_cpp_chains() for pattern in chain))


def split(pattern, behavior="Isolated", invert=False):
    return spec.Split(spec.Pattern(regex=pattern), behavior, invert)


def tokenizers_words(splits, texts):
    steps = [pre_tokenizers.Split(Regex(each.pattern.regex), BEHAVIORS[each.behavior], each.invert) for each in splits]
    chain = pre_tokenizers.Sequence(steps)
    return [[word for word, _ in chain.pre_tokenize_str(text)] for text in texts]


def tiktoken_words(pattern, texts):
    """tiktoken shows only ids, so every stretch of every text is given one. The texts must be short."""
    stretches = {text[start:end] for text in texts for end in range(len(text) + 1) for start in range(end)}
    words = sorted(stretches)
    ranks = {word.encode(): id for id, word in enumerate(words)}
    library = tiktoken.Encoding("words", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return [[words[id] for id in library.encode_ordinary(text)] for text in texts]


def assert_words(steps, texts, expected):
    """A tokenizer that knows only the expected words finds them: with no cache, one that evicts, and a warm one."""
    words = ["", *sorted({word for found in expected for word in found})]
    model = spec.WordLevel(tokens=[b"<none of them>", *(word.encode() for word in words[1:])], unknown_id=0)
    tables = build_tables(spec.Spec(model=model, pre_tokenizers=tuple(steps)))
    for cache_mb in (0, TINY_CACHE_MB, 1):
        tokenizer = Tokenizer(tables, cache_mb=cache_mb)
        for text, found in zip(texts, expected, strict=True):
            assert [words[id] for id in tokenizer.encode(text).ids] == found, (steps, text, cache_mb)
            assert tokenizer.count(text) == len(found)
    return tokenizer


ALPHABET = "aaabBsSſK  \n\r\t11٣²'./_é中あ\u0301\u200d🦜"
_SET_SYNTAX = r"""
\n \. \s \S \d \D \w \W \p{L} \P{L} \p{Lu} \p{Ll} \p{N} \p{M} \p{P} \p{Han} \x{301} \u3042
[ab] [^a] [a-z] [^\s\p{L}] [\r\n] [^\r\n\p{L}\p{N}] [\p{L}&&[^\p{Han}]] [^a[^\w]] [-'/] [k\d]
"""
_SETS = [*"abs1' 中.", *_SET_SYNTAX.split()]
_GROUP_COUNTS = ["", "", "", "?", "*", "+", "+", "{2}", "{1,3}", "{2,}", "??", "*?", "+?", "{1,3}?"]
_COUNTS = [*_GROUP_COUNTS, "?+", "*+", "++", "{1,2}+"]
_ASSERTIONS = [
    *[r"^", r"$", r"\A", r"\z", r"\b", r"\B", r"(?=\s|$)", r"(?!\S)", r"(?!a|1)"],
    *(f"(?{kind}{members})" for kind in ("=", "!", "<=", "<!") for members in ("a", r"\s", r"\p{L}", "[^a]")),
]


def random_pattern(rng, depth=2):
    """Most are alternatives of counted classes, as real ones are. None repeats anything that may be empty."""

    def series():
        parts = [part() for _ in range(rng.randrange(3))]
        required = rng.choice(_SETS) + rng.choice(["", "+", "+", "{1,3}", "+?", "++"])
        parts.insert(rng.randrange(len(parts) + 1), required)
        return "".join(parts)

    def part():
        chance = rng.random()
        if chance < 0.15:
            return rng.choice(_ASSERTIONS)
        if chance < 0.35 and depth:
            return f"({rng.choice(['?:', '?:', '', '?i:'])}{random_pattern(rng, depth - 1)}){rng.choice(_GROUP_COUNTS)}"
        return rng.choice(_SETS) + rng.choice(_COUNTS)

    return "|".join(series() for _ in range(rng.randint(1, depth + 2)))


def random_texts(rng, count, longest=12):
    alphabets = (rng.sample(ALPHABET, rng.randint(2, 8)) for _ in range(count))
    return ["".join(rng.choices(alphabet, k=rng.randint(1, longest))) for alphabet in alphabets]
