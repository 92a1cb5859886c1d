import pytest
from hypothesis import given, settings
from tokenizers import Tokenizer, models

from tests.support.engines import from_library, real_tokenizer
from tests.support.oracles import oracle
from tests.support.texts import fragment_texts, tricky_text
from tests.support.vocabularies import NAMES, vocabulary_path
from tokenyard.errors import SpecialTokenError, UnknownIdError


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=60)
@given(text=tricky_text)
def test_no_control_token_comes_from_text(name, text):
    tokenizer = real_tokenizer(name)
    text += " ".join(list(tokenizer.special_tokens)[:5]) + " ＜/s＞"
    tokenizer.encode(text, special_tokens="parse")  # Must leave nothing in the cache that the next call could misuse.
    ids = tokenizer.encode(text, add_special_tokens=False).ids
    assert set(ids) & set(tokenizer.special_tokens.values()) <= {tokenizer.unknown_id}
    assert tokenizer.count(text, add_special_tokens=False) == len(ids)


@pytest.mark.parametrize("name", ["t5", "xlmr"])
def test_a_typed_control_token_is_spelled_as_sentencepiece_would(name):
    expected = oracle(f"{name}-sp").library.encode("a </s> b", out_type=str)
    assert real_tokenizer(name).encode("a </s> b", add_special_tokens=False).tokens[:2] == expected[:2]
    assert "</s>" in real_tokenizer(name).encode("a </s> b", add_special_tokens=False, special_tokens="parse").tokens


@pytest.mark.parametrize("name", ["gpt2", "roberta", "smollm2", "bert"])
def test_as_text_equals_tokenizers(name):
    library = Tokenizer.from_file(str(vocabulary_path(name)))
    library.encode_special_tokens = True
    for text in fragment_texts(500):
        assert real_tokenizer(name).encode(text).ids == library.encode(text).ids


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (models.BPE({"<": 0, ">": 1, "<>": 2}, [("<", ">")]), ["<", ">"]),
        (models.WordPiece({"<": 0, "##>": 1, "<>": 2, "[UNK]": 3}), ["<", "##>"]),
        (models.WordLevel({"?": 0, "<>": 1}, "?"), ["?"]),
    ],
)
def test_no_model_can_spell_a_control_token(model, expected):
    library = Tokenizer(model)
    library.add_special_tokens(["<>"])
    assert from_library(library).encode("<>").tokens == expected


def test_reject_says_which_and_where():
    roberta = real_tokenizer("roberta")
    with pytest.raises(SpecialTokenError, match="'<mask>' at character 5"):
        roberta.count("🦜 é  <mask> </s>", special_tokens="reject")
    assert roberta.count("a < mask>", special_tokens="reject") == roberta.count("a < mask>")


def test_a_model_file_parses_and_shows_its_control_tokens():
    mistral = real_tokenizer("mistral-v1")
    ids = mistral.encode("<s>hi</s>", special_tokens="parse").ids
    assert ids == [1, *oracle("mistral-v1").encode("hi"), 2]
    assert (mistral.decode(ids), mistral.decode(ids, skip_special_tokens=False)) == ("hi", "<s> hi</s>")


@pytest.mark.parametrize("id", [-1, 50_257, 2**32, 2**70])
def test_an_unknown_id_is_named(id):
    with pytest.raises(UnknownIdError, match=f"Id {id}, at position 1"):
        real_tokenizer("gpt2").decode([0, id])


def test_another_tokenizers_encoding_is_checked_like_any_ids():
    with pytest.raises(UnknownIdError):
        real_tokenizer("bert").decode(
            real_tokenizer("o200k_base").encode("Tokenization 中文"), skip_special_tokens=False
        )
