"""What holds for each algorithm, on real text."""

import math
import random
from functools import cache

import pytest
import tokenizers

from tests.support.texts import HARD_INPUTS, documents, well_formed
from tests.training.support import train
from tokenyard.formats import Source, read_spec, write_tokenizer_json
from tokenyard.tokenizer import Tokenizer
from tokenyard.training import Options
from tokenyard.training.merging import MAX_TOKEN_BYTES
from tokenyard.training.pipeline import TRAINERS

SPECIAL = ("<pad>", "<|end of text|>", "ENDOFDOC")
FAMILIES = {
    **{algorithm: (algorithm, {}) for algorithm in TRAINERS},
    **{f"byte-bpe, {name}": ("byte-bpe", {"pattern": name}) for name in ("r50k", "o200k", "llama3", "qwen2")},
    "byte-bpe, a regex": ("byte-bpe", {"pattern": r" ?\S+|\s+"}),
    "sentencepiece-bpe, bytes": ("sentencepiece-bpe", {"byte_fallback": True}),
    "unigram, bytes": ("unigram", {"byte_fallback": True}),
}
LOSSLESS = [family for family in FAMILIES if "byte" in family]
TEXTS = [*map(well_formed, HARD_INPUTS.values()), "a<pad> b<|end of text|>ENDOFDOC <unk> <UNK> [UNK] <0x41>", "  a  "]


def stored(trained):
    return write_tokenizer_json(trained.spec)


def load(content):
    return Tokenizer(read_spec(Source({"tokenizer.json": content})))


@cache
def family_file(family):
    algorithm, options = FAMILIES[family]
    return stored(train("\n".join(documents()[:-1]), algorithm, vocab_size=3500, special=SPECIAL, **options))


@pytest.mark.parametrize("family", FAMILIES)
def test_it_has_the_kind_size_and_special_tokens_asked_for(family):
    tokenizer = load(family_file(family))
    assert (tokenizer.algorithm, tokenizer.vocab_size) == (FAMILIES[family][0], 3500)
    assert len({tokenizer.token(id) for id in range(3500)}) == 3500
    for token in SPECIAL:
        assert tokenizer.encode(token, special_tokens="parse").ids == [tokenizer.special_tokens[token]]


@pytest.mark.parametrize("family", FAMILIES)
def test_tokenizers_gives_the_same_ids_and_text(family):
    ours, theirs = load(family_file(family)), tokenizers.Tokenizer.from_str(family_file(family).decode())
    assert theirs.get_vocab_size() == ours.vocab_size
    for text in [*TEXTS, *documents()[::4]]:
        ids = ours.encode(text, special_tokens="parse").ids
        assert ids == theirs.encode(text).ids
        assert ours.decode(ids) == theirs.decode(ids)
        assert ours.decode(ids, skip_special_tokens=False) == theirs.decode(ids, skip_special_tokens=False)


@pytest.mark.parametrize("family", LOSSLESS)
def test_with_bytes_any_text_comes_back(family):
    tokenizer = load(family_file(family))
    for text in [*TEXTS, documents()[-1]]:
        if "byte-bpe" not in family:
            text = text.replace("▁", "")  # It stands for a space.
        assert tokenizer.decode(tokenizer.encode(text).ids) == text


@pytest.mark.parametrize("algorithm", ["sentencepiece-bpe", "unigram"])
def test_a_byte_or_unknown_token_is_never_learnt_or_matched_as_text(algorithm):
    for corpus in ("<0x41> <0x41> <0x41>", "no such signs"):
        tokenizer = load(stored(train(corpus, algorithm, vocab_size=400, byte_fallback=True)))
        assert tokenizer.decode(tokenizer.encode("<0x41>é<0xFF><unk>").ids) == "<0x41>é<0xFF><unk>"


@pytest.mark.parametrize("algorithm", ["sentencepiece-bpe", "unigram"])
def test_words_are_found_in_text_without_spaces(algorithm):
    words = ["我们", "喜欢", "自然语言", "处理", "今天", "東京", "ありがとう", "コンピュータ", "学校", "です"]
    choose = random.Random(0).choices
    corpus = "。".join("".join(choose(words, k=12)) for _ in range(300))
    size = len({*corpus, "▁", "<unk>"}) + (10 if algorithm == "unigram" else 19)
    tokenizer = load(stored(train(corpus, algorithm, vocab_size=size)))
    assert tokenizer.encode("".join(words)).tokens == ["▁", *words]
    assert tokenizer.encode("我们犬").tokens == ["▁", "我们", "<unk>"]


def test_raw_text_is_cut_after_each_run_of_one_kind():
    counter = TRAINERS["unigram"].word_counter(Options("unigram", vocab_size=9))
    counter.add("dog. 12b\n   (हिन्दी) 犬です。 ")
    words = [word.decode() for word, _ in counter.items()]
    assert words == ["▁dog", ".", "▁12", "b", "\n", "▁▁▁(", "हिन्दी", ")", "▁犬です", "。", "▁"]


def test_unigram_keeps_every_character_and_its_probabilities_add_up():
    corpus = "the cat and the hat and the bat " * 50 + "ж"
    model = train(corpus, "unigram", vocab_size=14).spec.model
    assert {token.decode() for token in model.tokens} >= {*corpus.replace(" ", "▁"), "▁the", "▁and"}
    assert sum(map(math.exp, model.scores[1:])) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("algorithm", TRAINERS)
def test_special_tokens_are_not_learnt_from_the_text(algorithm):
    trained = train("a cat QXZJ sat QXZJQXZJ " * 50, algorithm, vocab_size=300, special=("QXZJ",))
    assert [token for token in trained.spec.model.tokens if len(token) > 1 and set(token) & set(b"QXZJ")] in (
        [],
        [b"QXZJ"],
    )


@pytest.mark.parametrize(
    ("algorithm", "special"), [("sentencepiece-bpe", "▁cat"), ("unigram", "▁cat"), ("wordpiece", "##at")]
)
def test_a_learnt_token_never_takes_a_special_tokens_spelling(algorithm, special):
    tokens = train("cat bat rat " * 9, algorithm, vocab_size=99, special=(special,)).spec.model.tokens
    assert tokens.count(special.encode()) == 1


@pytest.mark.parametrize("algorithm", ["bpe", "byte-bpe", "sentencepiece-bpe", "unigram"])
def test_a_megabyte_of_one_character(algorithm):
    """A trainer that is quadratic in a word's length would not finish."""
    tokenizer = load(stored(train("a" * 1_000_000, algorithm, vocab_size=300)))
    assert max(len(tokenizer.token_bytes(id)) for id in range(tokenizer.vocab_size)) <= MAX_TOKEN_BYTES
    assert tokenizer.count("a" * 1600) <= 101
