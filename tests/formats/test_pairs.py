"""Each way in which a template for pairs, and a pad token, reach us. `test_folders.py` has those of the classes."""

import json

import pytest
from tokenizers import Tokenizer as Library
from tokenizers import models, pre_tokenizers, processors

from tests.support.engines import from_bytes, from_library, real_tokenizer
from tests.support.gguf import gguf, small_models
from tests.support.oracles import oracle
from tests.support.pairs import pair_of
from tests.support.recent import gguf_folder
from tokenyard.errors import InvalidRequestError
from tokenyard.formats import Source, read_spec, write_tokenizer_json
from tokenyard.tokenizer import Tokenizer

WORDS = ["a", "b", "[CLS]", "[SEP]", "[UNK]", "[PAD]", "<pad>"]
TOKENS = [("[CLS]", 2), ("[SEP]", 3)]
PROCESSORS = {
    "none": None,
    "byte level": processors.ByteLevel(),
    "bert": processors.BertProcessing(*reversed(TOKENS)),
    "roberta": processors.RobertaProcessing(*reversed(TOKENS)),
    "xlnet": processors.TemplateProcessing("$A [SEP] [CLS]:2", "$A [SEP] $B:1 [SEP]:1 [CLS]:2", TOKENS),
    "second first": processors.TemplateProcessing("$A:3", "$B [SEP]:1 $A:1", TOKENS),
    "several ids": processors.TemplateProcessing(
        "x $A", "x $A x:1 $B:1", [{"id": "x", "ids": [2, 3], "tokens": ["[CLS]", "[SEP]"]}]
    ),
    "sequence": processors.Sequence([processors.ByteLevel(), processors.BertProcessing(*reversed(TOKENS))]),
}


def small(processor="none"):
    library = Library(models.WordLevel({word: id for id, word in enumerate(WORDS)}, "[UNK]"))
    library.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if PROCESSORS[processor]:
        library.post_processor = PROCESSORS[processor]
    return library


def from_files(files):
    encoded = {name: data if isinstance(data, bytes) else json.dumps(data).encode() for name, data in files.items()}
    return Tokenizer(read_spec(Source(encoded)), cache_mb=0)


def their_pair(library, *texts, **options):
    encoding = library.encode(*texts, **options)
    return encoding.ids, encoding.type_ids


@pytest.mark.parametrize("wraps", [True, False])
@pytest.mark.parametrize("texts", [["a b"], ["a a", "b"]], ids=["single", "pair"])
@pytest.mark.parametrize("processor", PROCESSORS)
def test_each_processor_is_read_and_written_back(processor, texts, wraps):
    theirs = small(processor)
    expected = their_pair(theirs, *texts, add_special_tokens=wraps)
    assert pair_of(from_library(theirs), *texts, add_special_tokens=wraps) == expected
    written = write_tokenizer_json(read_spec(Source({"tokenizer.json": theirs.to_str().encode()})))
    assert their_pair(Library.from_buffer(written), *texts, add_special_tokens=wraps) == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda processor: processor.pop("pair"),
        lambda processor: processor.update(pair="$A $B"),
        lambda processor: processor.update(pair=processor["single"]),
        lambda processor: processor["special_tokens"].pop("[SEP]"),
        lambda processor: processor["special_tokens"]["[SEP]"].update(ids=[99]),
    ],
)
def test_a_damaged_template_for_pairs_stops_only_pairs(change):
    file = json.loads(small("second first").to_str())
    change(file["post_processor"])
    ours = from_files({"tokenizer.json": file})
    assert ours.encode("a b").ids == [0, 1]
    with pytest.raises(InvalidRequestError, match="template for pairs is missing or damaged"):
        pair_of(ours, "a", "b")
    written = write_tokenizer_json(read_spec(Source({"tokenizer.json": json.dumps(file).encode()})))
    assert Library.from_buffer(written).encode("a b").ids == [0, 1]


def test_berts_vocab_txt_and_gguf_join_a_pair_as_its_tokenizer_json_does():
    theirs = oracle("bert").library
    lines = "\n".join(map(theirs.id_to_token, range(theirs.get_vocab_size()))).encode()
    for ours in (from_bytes(lines), from_bytes((gguf_folder() / "ggml-vocab-bert-bge.gguf").read_bytes())):
        assert pair_of(ours, "Who is it?", "It is I.") == their_pair(theirs, "Who is it?", "It is I.")
        assert ours.wrapping.pad_id == 0


@pytest.mark.parametrize(
    ("model", "settings", "ids"),
    [
        ("llama", {}, [1, 7, 7]),
        ("t5", {"add_space_prefix": True}, [7, 2, 7, 2]),
        ("t5", {"add_space_prefix": True, "add_bos_token": True, "add_sep_token": True}, [1, 7, 2, 2, 7, 2]),
        ("gpt2", {"pre": "roberta-bpe", "seperator_token_id": 5}, [256, 5, 256]),
        ("gpt2", {"pre": "roberta-bpe", "seperator_token_id": 5, "add_sep_token": False}, [256, 256]),
    ],
)
def test_a_gguf_joins_a_pair_by_its_flags(model, settings, ids):
    assert pair_of(from_bytes(gguf(small_models()[model] | settings)), "ab", "ab") == (ids, [0] * len(ids))


@pytest.mark.parametrize(
    ("special", "padding", "sidecars", "pad_id"),
    [
        ([], None, {}, None),
        (["<pad>"], None, {}, 6),
        (["<pad>"], {"pad_id": 3}, {}, 3),
        (["<pad>"], {"pad_id": 99}, {}, 6),
        ([], {"pad_id": "3"}, {}, None),
        (["<pad>"], {"pad_id": 3}, {"tokenizer_config.json": {"pad_token": "b"}}, 1),
        ([], None, {"special_tokens_map.json": {"pad_token": {"content": "[UNK]"}}}, 4),
        (["[PAD]"], None, {"tokenizer_config.json": {"pad_token": "absent"}}, 5),
        (["[PAD]"], None, {"special_tokens_map.json": b"{"}, 5),
    ],
)
def test_where_the_pad_token_comes_from(special, padding, sidecars, pad_id):
    library = small()
    library.add_special_tokens(special)
    file = json.loads(library.to_str()) | {"padding": padding}
    assert from_files({"tokenizer.json": file, **sidecars}).wrapping.pad_id == pad_id


def test_a_sentencepiece_model_pads_with_its_own_piece():
    assert (real_tokenizer("t5-sp").wrapping.pad_id, real_tokenizer("mistral-v1").wrapping.pad_id) == (0, None)
