import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.oracles import oracle, special_tokens_mode
from tests.support.server import Server
from tests.support.stores import copy_tokenizers
from tests.support.texts import HARD_INPUTS, documents, tricky_text, well_formed
from tests.support.vocabularies import NAMES, PATTERNS


def assert_equals_oracle(server, name, texts):
    reference = oracle(name)
    expected = [reference.encode(well_formed(text)) for text in texts]
    request = {"tokenizer": name, "texts": texts, "special_tokens": special_tokens_mode(reference)}
    assert [result["ids"] for result in server.answer("/encode", **request)["results"]] == expected
    assert [result["count"] for result in server.answer("/count", **request)["results"]] == list(map(len, expected))
    decoded = server.answer("/decode", tokenizer=name, batch=expected)["results"]
    assert [result["text"] for result in decoded] == list(map(reference.decode, expected))


@pytest.mark.parametrize("name", NAMES)
def test_documents_and_hard_inputs(server, name):
    assert_equals_oracle(server, name, [*documents(), *HARD_INPUTS.values()])


@settings(max_examples=25)
@given(st.lists(tricky_text, min_size=8, max_size=8))
def test_generated_text(server, texts):
    for name in NAMES:
        assert_equals_oracle(server, name, texts)


@settings(max_examples=25)
@given(st.lists(st.text(), min_size=4, max_size=4))
def test_any_string_survives_a_round_trip_through_byte_level_vocabularies(server, texts):
    for name in ("gpt2", *PATTERNS):
        batch = [result["ids"] for result in server.answer("/encode", tokenizer=name, texts=texts)["results"]]
        assert [result["text"] for result in server.answer("/decode", tokenizer=name, batch=batch)["results"]] == texts


@pytest.mark.parametrize("cache_mb", [0, 0.02])
def test_with_the_cache_off_and_evicting(full_store, tmp_path, cache_mb):
    names = ("gpt2", "bert", "t5-sp")
    with Server(copy_tokenizers(full_store, tmp_path, *names), "--cache-mb", cache_mb) as server:
        for name in names:
            assert_equals_oracle(server, name, documents())
            for counter in ("tokenyard_cache_hits_total", "tokenyard_cache_evictions_total"):
                assert bool(server.metric(counter, tokenizer=f"{name}@1")) == bool(cache_mb)
