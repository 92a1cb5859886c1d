from collections import Counter

import pytest

from tests.support.engines import real_spec, real_tokenizer
from tests.support.texts import documents
from tokenyard.errors import InvalidRequestError
from tokenyard.reference.unigram import split_probabilities
from tokenyard.tokenizer import Sample

DRAWS = 20_000


@pytest.mark.parametrize("alpha", [0.0, 0.1, 0.3])
@pytest.mark.parametrize("name", ["t5", "t5-sp"])
def test_unigram_draws_follow_the_models_probabilities(name, alpha):
    model, tokenizer = real_spec(name).model, real_tokenizer(name)
    scores = dict(zip((token.decode() for token in model.tokens), model.scores, strict=True))
    expected = {split: DRAWS * chance for split, chance in split_probabilities("▁stone", scores, alpha).items()}
    drawn = Counter(
        tuple(tokenizer.encode("stone", add_special_tokens=False, sample=Sample(alpha=alpha, seed=seed)).tokens)
        for seed in range(DRAWS)
    )
    assert drawn.keys() <= expected.keys()
    common = [split for split in expected if expected[split] >= 10]
    chi_square = sum((drawn[split] - expected[split]) ** 2 / expected[split] for split in common)
    assert len(common) > 5
    assert chi_square < len(common) + 4 * (2 * len(common)) ** 0.5  # Four standard deviations.


@pytest.mark.parametrize(
    ("name", "options"), [("gpt2", {"dropout": 0.2}), ("mistral-v1", {"dropout": 0.2}), ("t5-sp", {"alpha": 0.2})]
)
def test_a_sample_repeats_by_seed_spells_the_text_and_stays_out_of_the_cache(name, options):
    tokenizer, text = real_tokenizer(name), documents()[0][:2000]
    usual = tokenizer.encode(text).ids
    before = tokenizer.cache_stats()
    first, again, other = (tokenizer.encode(text, sample=Sample(**options, seed=seed)).ids for seed in (1, 1, 2))
    assert first == again != other
    assert tokenizer.decode(first) == tokenizer.decode(usual)
    assert tokenizer.cache_stats() == before
    assert tokenizer.encode(text).ids == usual != first


def test_dropout_skips_that_share_of_merges():
    gpt2 = real_tokenizer("gpt2")
    assert gpt2.encode("Hello world", sample=Sample(dropout=0)).tokens == ["Hello", "Ġworld"]
    assert gpt2.encode("Héllo", sample=Sample(dropout=1)).tokens == ["H", "Ã", "©", "l", "l", "o"]
    unmerged = len(gpt2.encode(" a" * DRAWS, sample=Sample(dropout=0.3, seed=0))) - DRAWS
    assert unmerged / DRAWS == pytest.approx(0.3, abs=0.015)


@pytest.mark.parametrize(
    ("name", "sample", "message"),
    [
        ("bert", Sample(dropout=0.1), "Unigram and BPE"),
        ("gpt2", Sample(alpha=0.1), "takes dropout"),
        ("gpt2", Sample(dropout=1.5), "from 0 to 1"),
        ("t5", Sample(dropout=0.1), "takes alpha"),
        ("t5", Sample(alpha=float("nan")), "takes alpha"),
    ],
)
def test_the_wrong_option_is_refused(name, sample, message):
    with pytest.raises(InvalidRequestError, match=message):
        real_tokenizer(name).encode("text", sample=sample)
