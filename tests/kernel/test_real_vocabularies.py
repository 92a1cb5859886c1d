"""The compiled models against the reference, on published vocabularies."""

import json

import pytest

from tests.support.engines import real_spec, real_tokenizer
from tests.support.oracles import oracle, read_ranks
from tests.support.texts import documents, fragment_texts
from tests.support.vocabularies import vocabulary_path
from tokenyard.formats import PATTERNS
from tokenyard.reference import byte_bpe, sentencepiece_bpe, unigram, wordpiece


@pytest.fixture(scope="module")
def texts():
    excerpts = [document[start : start + 300] for document in documents() for start in (0, 5000)]
    return [*excerpts, *(text for text in fragment_texts(100) if "<" not in text and "[" not in text)]


def ids(name, text):
    return real_tokenizer(name).encode(text, add_special_tokens=False).ids


def tokens(name, text):
    return real_tokenizer(name).encode(text, add_special_tokens=False).tokens


def words(name, text):
    """What the model is given, by the library's own normalizer and splitter."""
    library = oracle(name).library
    return [word for word, _ in library.pre_tokenizer.pre_tokenize_str(library.normalizer.normalize_str(text))]


def test_byte_bpe_with_listed_merges(texts):
    model = real_spec("gpt2").model
    ranks = {(model.tokens[left], model.tokens[right]): rank for rank, (left, right) in enumerate(model.merges)}
    for text in texts:
        expected = byte_bpe.encode(text, PATTERNS["r50k"], ranks)
        assert [model.tokens[id] for id in ids("gpt2", text)] == expected
        assert byte_bpe.decode(expected) == text


def test_byte_bpe_with_ranked_tokens(texts):
    id_of = read_ranks(vocabulary_path("llama3"))
    ranks = byte_bpe.ranks_from_ids(id_of)
    for text in texts:
        expected = byte_bpe.encode(text, PATTERNS["llama3"], ranks, whole_words=id_of)
        assert ids("llama3", text) == [id_of[token] for token in expected]


def test_sentencepiece_bpe(texts):
    library = oracle("mistral-v1").library
    scores = {library.id_to_piece(id): library.get_score(id) for id in range(3 + 256, len(library))}
    for text in texts:
        expected = sentencepiece_bpe.encode(text, scores)
        assert tokens("mistral-v1", text) == expected
        assert real_tokenizer("mistral-v1").decode(ids("mistral-v1", text)) == sentencepiece_bpe.decode(expected)


def test_wordpiece(texts):
    vocabulary = oracle("bert").library.get_vocab()
    for text in texts:
        expected = [token for word in words("bert", text) for token in wordpiece.encode(word, vocabulary)]
        assert tokens("bert", text) == expected


def test_unigram(texts):
    scores = dict(json.loads(vocabulary_path("t5").read_bytes())["model"]["vocab"])
    for text in texts:
        assert tokens("t5", text) == [token for word in words("t5", text) for token in unigram.encode(word, scores)]
