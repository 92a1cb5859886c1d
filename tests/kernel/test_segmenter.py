"""The compiled split patterns against `regex`, and the segmenter against both them and the reference."""

import itertools
import random

import pytest
import regex

from tests.support.texts import documents, fragment_texts
from tokenyard import spec
from tokenyard.formats import PATTERNS
from tokenyard.kernel.engine.segmenter import Segmenter
from tokenyard.kernel.stages.patterns import Kind
from tokenyard.kernel.stages.text import Stages
from tokenyard.reference.segmenter import segments
from tokenyard.tokenizer import Tokenizer, segmenters, unicode
from tokenyard.tokenizer.pre_tokenizers import pre_tokenizer_steps

ONE_OF_EACH_KIND = "('/Ls中\u03017 \n\t"


def short_texts():
    """Every four kinds in a row, and random longer runs."""
    rng = random.Random(0)
    yield from map("".join, itertools.product(ONE_OF_EACH_KIND, repeat=4))
    yield from ("".join(rng.choices(ONE_OF_EACH_KIND + "lrEv", k=9)) for _ in range(6000))
    yield from fragment_texts(500)


@pytest.mark.parametrize("name", PATTERNS)
def test_a_compiled_pattern_equals_its_regex_and_segments_leave_its_words_alone(name):
    pattern, split = regex.compile(PATTERNS[name].replace("$", r"\Z")), spec.TiktokenSplit(PATTERNS[name])
    (step,) = pre_tokenizer_steps(split, raw_bytes=True)
    texts = list(short_texts())
    expected = [[word.encode() for word in pattern.findall(text)] for text in texts]
    assert [[word for word, _ in Stages([step.stage]).parts(text)] for text in texts] == expected

    words = [b"?", *sorted({word for found in expected for word in found})]
    through_cache = Tokenizer(spec.Spec(model=spec.WordLevel(tokens=words, unknown_id=0), pre_tokenizers=(split,)))
    assert [[words[id] for id in through_cache.encode(text).ids] for text in texts] == expected


@pytest.mark.parametrize("simd", [True, False])
@pytest.mark.parametrize("family", segmenters.PATTERN_RULES)
def test_the_segmenter_equals_the_reference(family, simd):
    rules = segmenters.PATTERN_RULES[family]
    segmenter = Segmenter(unicode.kinds(), rules, simd=simd)
    for text in [*fragment_texts(200), documents()[3][:3000], documents()[-1][:2000], "a,b" * 99]:
        assert segmenter.segments(text) == segments(text, unicode.kinds().__getitem__, rules, Kind.EDGE)


@pytest.mark.parametrize("simd", [True, False])
def test_segments_that_end_around_a_window(simd):
    segmenter = Segmenter(unicode.kinds(), segmenters.PATTERN_RULES[0], simd=simd)
    for letter, size in itertools.product("a中", [*range(5455, 5465), *range(16_378, 16_388), *range(32_758, 32_770)]):
        assert segmenter.segments(letter * size + "  b") == [letter * size, " ", " b"]
    assert segmenter.segments("a1" * 20_000) == list("a1" * 20_000)
