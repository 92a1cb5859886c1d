"""Real vocabularies against the libraries that made them."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.engines import TINY_CACHE_MB, real_tables, real_tokenizer
from tests.support.oracles import oracle, special_tokens_mode
from tests.support.texts import HARD_INPUTS, LONG_RUNS, documents, tricky_text, well_formed
from tests.support.vocabularies import NAMES, PATTERNS
from tokenyard.tokenizer import Tokenizer


@pytest.fixture(scope="module", params=NAMES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def cache_states(name):
    return [real_tokenizer(name), *(Tokenizer(real_tables(name), cache_mb=size) for size in (TINY_CACHE_MB, 0))]


def assert_exact(name, tokenizers, text):
    expected, mode = oracle(name).encode(well_formed(text)), special_tokens_mode(oracle(name))
    for tokenizer in tokenizers:
        assert tokenizer.encode(text, special_tokens=mode).ids == expected  # Cold.
        assert tokenizer.encode(text, special_tokens=mode).ids == expected  # Warm.
        assert tokenizer.count(text, special_tokens=mode) == len(expected)
    assert tokenizers[0].encode(text, special_tokens=mode, offset_unit="char").ids == expected
    assert tokenizers[0].decode(expected) == oracle(name).decode(expected)


def test_documents_in_every_cache_state(name, cache_states):
    for text in documents():
        assert_exact(name, cache_states, text)
    roomy, tiny, off = (tokenizer.cache_stats() for tokenizer in cache_states)
    assert roomy.hits > roomy.misses > 0
    assert tiny.evictions > 1000
    assert tiny.size_bytes <= tiny.capacity_bytes <= TINY_CACHE_MB * 2**20
    assert off.hits == off.misses == off.capacity_bytes == 0


def test_hard_inputs(name, cache_states):
    for text in HARD_INPUTS.values():
        assert_exact(name, cache_states, text)


@settings(max_examples=150)
@given(text=tricky_text | st.text())
def test_any_text(name, cache_states, text):
    assert_exact(name, cache_states, text)


def test_long_runs(name):
    """At a size that every oracle can answer."""
    for run in LONG_RUNS.values():
        assert_exact(name, [real_tokenizer(name)], run[:5003] + " end")


def test_megabyte_runs_are_answered(name):
    tokenizer = real_tokenizer(name)
    for run in LONG_RUNS.values():
        ids = tokenizer.encode(run).ids
        assert len(ids) <= len(run.encode()) + 3
        if name in (*PATTERNS, "gpt2"):
            assert tokenizer.decode(ids) == run


def test_decoding_any_ids(name):
    tokenizer, rng = real_tokenizer(name), random.Random(0)
    for _ in range(2000):
        ids = [rng.randrange(rng.choice([300, tokenizer.vocab_size])) for _ in range(rng.randrange(6))]
        assert tokenizer.decode(ids) == oracle(name).decode(ids), ids


def test_many_threads_share_one_tokenizer(name, cache_states):
    texts = [*documents(), "".join(documents())] * 2
    expected = [cache_states[-1].encode(text).ids for text in texts]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: cache_states[1].encode(text).ids, texts)) == expected


@pytest.mark.parametrize("lossless", ["gpt2", *PATTERNS])
@given(text=tricky_text | st.text())
def test_any_string_round_trips(lossless, text):
    assert real_tokenizer(lossless).decode(real_tokenizer(lossless).encode(text).ids) == text


def test_a_near_tie_falls_by_its_context():
    tokenizer, word = real_tokenizer("xlmr-sp"), "x...."
    splits = set()
    for words_before in [*range(40), *range(0, 30_000, 1997)]:  # Past where the total is reset.
        text = "the table below " * (words_before // 3) + word
        ids = tokenizer.encode(text).ids
        assert ids == oracle("xlmr-sp").encode(text)
        splits.add(tuple(ids[-3:]))
    assert len(splits) > 1


def test_gpt2_facts():
    gpt2 = real_tokenizer("gpt2")
    assert gpt2.vocab_size == 50_257
    assert (gpt2.encode("Hello").ids, gpt2.encode(" hello").ids) == ([15496], [23748])
