import json

import pytest
from hypothesis import given, settings

from tests.support.engines import TINY_CACHE_MB, real_tables, real_tokenizer
from tests.support.oracles import oracle
from tests.support.texts import HARD_INPUTS, documents, fragment_texts, tricky_text
from tests.support.vocabularies import NAMES
from tokenyard import spec
from tokenyard.tokenizer import Tokenizer


def slices(name, text):
    encoding = real_tokenizer(name).encode(text, add_special_tokens=False, offset_unit="char")
    return [text[start:end] for start, end in encoding.offsets]


@pytest.mark.parametrize("name", ["gpt2", "roberta", "smollm2", "bert", "mbert", "t5", "xlmr"])
def test_equal_to_tokenizers(name):
    texts = [
        *documents()[:6],
        *(HARD_INPUTS[key] for key in ("emoji", "roberta_trim", "sp_lstrip", "cjk_chunk", "ligature")),
    ]
    for text in texts:
        ours = real_tokenizer(name).encode(text, special_tokens="parse", offset_unit="char")
        assert ours.offsets == oracle(name).library.encode(text).offsets


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=60)
@given(text=tricky_text)
def test_in_order_and_the_same_in_every_unit(name, text):
    by_unit = {
        unit: real_tokenizer(name)
        .encode(text, add_special_tokens=False, special_tokens="parse", offset_unit=unit)
        .offsets
        for unit in ("char", "byte", "utf16")
    }
    assert all(0 <= start <= end <= len(text) for start, end in by_unit["char"])
    if name != "roberta":  # It trims spaces, which moves an empty token past its neighbour's start.
        assert sorted(by_unit["char"]) == by_unit["char"]
    assert by_unit["byte"] == [tuple(len(text[:at].encode()) for at in span) for span in by_unit["char"]]
    assert by_unit["utf16"] == [
        tuple(len(text[:at].encode("utf-16-le")) // 2 for at in span) for span in by_unit["char"]
    ]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("t5", "\x10\x10bank run", ["bank", "run"]),
        ("t5-sp", "\x10\x10bank   run ", ["bank", "   run"]),
        ("bert", "\x10\x10Café ri\x10ver", ["Café", "ri\x10ver"]),
        ("xlmr", "ﬁne cafe\u0301", ["ﬁne", "cafe\u0301"]),
        ("albert", "``Hi''", ["``", "``", "Hi", "''"]),
        ("gpt2", "a🦜", ["a", "🦜", "🦜", "🦜"]),
        ("mistral-v1", "a\nb c", ["a", "\n", "b", " c"]),
    ],
)
def test_index_the_text_as_sent(name, text, expected):
    assert slices(name, text) == expected


@pytest.mark.parametrize("name", ["roberta", "smollm2", "bert", "t5", "t5-sp", "mistral-v1"])
def test_the_same_in_every_cache_state(name):
    tables = real_tables(name)
    uncached, *cached = (Tokenizer(tables, cache_mb=size) for size in (0, TINY_CACHE_MB, 4))
    texts = [*documents()[2::3], *HARD_INPUTS.values(), *fragment_texts(300), "a" + " " * 40 + "=" * 90]
    for index, text in enumerate(texts * 2):
        options = {"offset_unit": ("char", "byte", "utf16")[index % 3], "special_tokens": ("text", "parse")[index % 2]}
        expected = uncached.encode(text, **options)
        for tokenizer in cached:
            found = tokenizer.encode(text, **options)
            assert (found.ids, found.offsets) == (expected.ids, expected.offsets)
            assert tokenizer.count(text) == uncached.count(text)
    assert cached[1].cache_stats().hits > cached[1].cache_stats().misses


def test_skip_text_that_a_byte_level_tokenizer_removes():
    model = spec.Bpe(tokens=[bytes([byte]) for byte in range(256)], byte_level=True)
    tokenizer = Tokenizer(spec.Spec(model=model, pre_tokenizers=(spec.WhitespaceSplit(),)))
    assert tokenizer.encode(" a  é ", offset_unit="char").offsets == [(1, 2), (4, 5), (4, 5)]
    assert tokenizer.encode("aé", offset_unit="char").offsets == [(0, 1), (1, 2), (1, 2)]


@pytest.mark.parametrize("text", ["", "a🦜 b" * 400, " " * (2**22 - 5) + "a b c d e f" + " " * 1000 + "g"], ids=len)
def test_json_has_the_same_numbers(text):
    encoding = real_tokenizer("bert").encode(text, add_special_tokens=False, offset_unit="byte")
    assert encoding.offsets_json().decode() == json.dumps(encoding.offsets, separators=(",", ":"))


def test_must_be_asked_for():
    with pytest.raises(ValueError, match="offset_unit"):
        real_tokenizer("gpt2").encode("a").offsets  # noqa: B018
