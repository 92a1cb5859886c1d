import pytest
from hypothesis import given, settings

from tests.support.engines import real_tokenizer
from tests.support.oracles import oracle
from tests.support.texts import HARD_INPUTS, documents, tricky_text
from tests.support.vocabularies import NAMES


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


def test_must_be_asked_for():
    with pytest.raises(ValueError, match="offset_unit"):
        real_tokenizer("gpt2").encode("a").offsets  # noqa: B018
