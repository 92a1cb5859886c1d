import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.claude import claude_tokenizer
from tests.support.engines import TINY_CACHE_MB, real_tables, real_tokenizer
from tests.support.texts import HARD_INPUTS, documents, fragment_texts
from tokenyard import spec
from tokenyard.errors import InvalidRequestError, SpecialTokenError
from tokenyard.tokenizer import Sample, Tokenizer


@pytest.fixture(scope="module")
def texts():
    """Enough for several slices."""
    return [*documents(), "", *HARD_INPUTS.values(), *fragment_texts(200)] * 4


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5-sp"])
def test_threads_that_share_a_cache_give_what_no_cache_gives(name, texts):
    tables = real_tables(name)
    uncached = Tokenizer(tables, cache_mb=0)
    expected = [uncached.encode(text, offset_unit="utf16") for text in texts]
    for cache_mb in (TINY_CACHE_MB, 0.2, 16):
        tokenizer = Tokenizer(tables, cache_mb=cache_mb)
        assert tokenizer.count_batch(texts, 4) == list(map(len, expected))
        assert [each.ids_json() for each in tokenizer.encode_batch(texts, 4)] == [each.ids_json() for each in expected]
        with_offsets = tokenizer.encode_batch(texts, 4, offset_unit="utf16")
        assert [each.offsets_json() for each in with_offsets] == [each.offsets_json() for each in expected]


@pytest.mark.parametrize(
    "options", [{"add_special_tokens": False}, {"special_tokens": "parse"}, {"sample": Sample(dropout=0.5, seed=3)}]
)
def test_options_mean_what_they_do_for_one_text(options, texts):
    tokenizer, few = real_tokenizer("roberta"), texts[-300:]
    expected = [tokenizer.encode(text, **options).ids for text in few]
    assert [each.ids for each in tokenizer.encode_batch(iter(few), **options)] == expected
    if "sample" not in options:
        assert tokenizer.count_batch(few, **options) == list(map(len, expected))


def test_claude_counts_a_batch_but_gives_no_ids(texts):
    tokenizer = claude_tokenizer("claude-4.7", 0.01)
    assert tokenizer.count_batch(texts, 2) == list(map(tokenizer.count, texts))
    with pytest.raises(InvalidRequestError, match="only counts"):
        tokenizer.encode_batch(["a"])


def test_every_threads_look_ups_are_counted():
    tables, text = real_tables("bert"), documents()[0] * 4
    alone, shared = Tokenizer(tables), Tokenizer(tables)
    alone.count(text)
    segments = alone.cache_stats().hits + alone.cache_stats().misses
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shared.count, [text] * 20))
    stats = shared.cache_stats()
    assert stats.hits + stats.misses == 20 * segments
    assert stats.hits > 19 * segments
    assert stats.entries <= alone.cache_stats().misses
    assert stats.capacity_bytes == 16 << 20


def test_says_what_is_wrong_with_a_batch():
    tokenizer = real_tokenizer("gpt2")
    assert tokenizer.count_batch([]) == tokenizer.encode_batch([]) == []
    with pytest.raises(TypeError, match="one str"):
        tokenizer.count_batch("text")
    for bad in (b"bytes", None):
        with pytest.raises(TypeError, match=type(bad).__name__):
            tokenizer.encode_batch(["a", bad])
    with pytest.raises(InvalidRequestError, match="threads is 0"):
        tokenizer.count_batch(["a"], 0)
    with pytest.raises(SpecialTokenError, match=r"`texts\[1\]`.*character 2"):
        tokenizer.count_batch(["a", "b <|endoftext|>"], special_tokens="reject")


def test_an_error_in_any_thread_reaches_the_caller_and_leaves_no_thread():
    tokenizer = Tokenizer(spec.Spec(model=spec.WordLevel(tokens=[b"a"]), pre_tokenizers=(spec.WhitespaceSplit(),)))
    good, before = ["a " * 70_000] * 6, threading.active_count()
    with pytest.raises(InvalidRequestError, match="cannot spell"):
        tokenizer.count_batch([*good, "b", *good], 3)
    assert threading.active_count() == before
    assert tokenizer.count_batch(good, 3) == [70_000] * 6


def test_works_where_no_thread_can_start(texts, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    tokenizer = real_tokenizer("gpt2")
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert tokenizer.count_batch(texts, 4) == list(map(tokenizer.count, texts))
