import random

import pytest

from tests.support.claude import claude_tokenizer
from tests.support.texts import HARD_INPUTS, documents, fragment_texts
from tokenyard import Store
from tokenyard.cli.counting import excerpts


@pytest.mark.parametrize("name", ["gpt2", "o200k_base", "qwen", "roberta", "bert", "mistral-v1", "claude-4.7"])
def test_a_text_in_excerpts_has_the_count_of_the_whole(full_store, monkeypatch, name):
    monkeypatch.setattr(excerpts, "_EXCERPT_CHARS", 1)
    passages = [text[at : at + 300] for text in documents() for at in range(0, len(text), 300)]
    passages += [*fragment_texts(3000), *HARD_INPUTS.values(), *(char * 5000 for char in " \n7a語")]
    random.Random(0).shuffle(passages)
    text = "".join(passages)
    cut = list(excerpts.in_excerpts("text", (text[at : at + 2111] for at in range(0, len(text), 2111))))
    assert len(cut) > 50

    tokenizer = claude_tokenizer(name) if name.startswith("claude") else Store(full_store).load(name)
    for policy in ("text", "parse"):
        with_overlaps = sum(tokenizer.count(excerpt.text, special_tokens=policy) for excerpt in cut)
        overlaps = sum(tokenizer.count(excerpt.overlap, special_tokens=policy) for excerpt in cut[:-1])
        assert with_overlaps - overlaps == tokenizer.count(text, special_tokens=policy)
