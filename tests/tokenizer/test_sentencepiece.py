"""Small `.model` files trained with `sentencepiece`, for the options that no downloaded file has."""

import io
import random

import pytest
import sentencepiece

from tests.support.engines import from_bytes
from tests.support.oracles import SentencePiece
from tests.support.texts import HARD_INPUTS, documents, fragment_texts, well_formed
from tokenyard.errors import UnsupportedError

TEXTS = [*map(well_formed, HARD_INPUTS.values()), *fragment_texts(600), *documents()[:4]]


def train(**options):
    model = io.BytesIO()
    lines = [*documents()[0].splitlines(), *fragment_texts(100)]
    options = {"vocab_size": 700, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1} | options
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(lines), model_writer=model, **options)
    return model.getvalue()


@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
@pytest.mark.parametrize(
    "options",
    [
        {"byte_fallback": True},
        {"user_defined_symbols": ["<mask>", "ﬁ", "HTTP", "HT", "\n\n", "▁▁", "e▁"], "control_symbols": ["[CLS]"]},
        {"add_dummy_prefix": False},
        {"add_dummy_prefix": False, "remove_extra_whitespaces": False},
        {"remove_extra_whitespaces": False, "allow_whitespace_only_pieces": True},
        {"split_by_whitespace": False, "split_by_unicode_script": False},
        {"normalization_rule_name": "identity", "unk_surface": "?"},
        {"normalization_rule_name": "nfkc_cf"},
    ],
    ids=lambda options: "-".join(options),
)
def test_options(model_type, options):
    model = train(model_type=model_type, **options)
    ours, theirs, rng = from_bytes(model), SentencePiece(model), random.Random(0)
    for text in TEXTS:
        expected = theirs.encode(text)
        assert ours.encode(text).ids == ours.encode(text, offset_unit="char").ids == expected, ascii(text)
        assert ours.decode(expected) == theirs.decode(expected), ascii(text)
        ids = [rng.randrange(ours.vocab_size) for _ in range(4)]
        assert ours.decode(ids) == theirs.decode(ids), ids


@pytest.mark.parametrize(
    ("options", "name"),
    [({"model_type": "char"}, "model_type"), ({"treat_whitespace_as_suffix": True}, "treat_whitespace_as_suffix")],
)
def test_what_is_not_implemented_is_refused_by_name(options, name):
    with pytest.raises(UnsupportedError, match=name):
        from_bytes(train(**options))
