import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from tests.support.engines import from_library, real_tokenizer
from tests.support.texts import HARD_INPUTS
from tests.support.vocabularies import NAMES


@pytest.mark.parametrize("special_tokens", ["text", "parse"])
@pytest.mark.parametrize("name", NAMES)
def test_every_stage_ends_in_the_ids_of_encode(name, special_tokens):
    tokenizer, options = real_tokenizer(name), {"add_special_tokens": False, "special_tokens": special_tokens}
    for text in HARD_INPUTS.values():
        explained = tokenizer.explain(text, **options)
        assert (
            [id for word in explained.words for id in word.ids]
            == explained.ids
            == tokenizer.encode(text, **options).ids
        )
        for word in explained.words:
            if word.merges is not None:
                symbols = list(word.symbols)
                for merge in word.merges:
                    assert symbols[merge.index : merge.index + 2] == [merge.left, merge.right]
                    symbols[merge.index : merge.index + 2] = [merge.token]
                assert symbols == word.tokens
            elif word.matches is not None and word.matches[-1].token:
                assert [match.token for match in word.matches] == word.tokens
            elif word.splits is not None and len(word.text) < 10:
                assert word.splits[0].tokens == word.tokens


def test_wordpiece_shows_what_it_passed_over_and_where_it_failed():
    explained = real_tokenizer("bert").explain("Unaffable x🦜")
    assert explained.normalized == "unaffable x🦜"
    first, second = explained.words
    assert first.matches[0].candidates == ["una", "un", "u"]
    assert [(match.rest, match.token) for match in second.matches] == [("x🦜", "x"), ("🦜", None)]
    assert second.tokens == ["[UNK]"]


def test_vocabulary_search_finds_text_and_spelling():
    gpt2, t5 = real_tokenizer("gpt2"), real_tokenizer("t5")
    assert gpt2.search(" hello") == gpt2.search("Ġhello") == [23748]
    assert 50256 in gpt2.search("endoftext")
    assert gpt2.search("") == list(range(50_257))
    assert [t5.token(id) for id in t5.search(" Hello")] == ["▁Hello"]


def test_vocabulary_search_knows_any_mark_for_a_space():
    library = Tokenizer(models.WordLevel({"a": 0, "_a": 1}, "a"))
    library.pre_tokenizer = pre_tokenizers.Metaspace("_")
    assert from_library(library).search(" a") == [1]
