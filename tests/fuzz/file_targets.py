"""Fuzz targets for the readers of tokenizers' files and folders."""

import io
import json
import tempfile
from base64 import b64encode
from contextlib import suppress
from functools import cache

import sentencepiece
from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, processors
from tokenizers import Tokenizer as Library

from tests.fuzz.text_targets import PROBE
from tests.support.engines import TINY_CACHE_MB, from_bytes
from tests.support.gguf import gguf, small_models
from tokenyard.errors import TokenyardError
from tokenyard.formats import Source, read_as_folder, read_spec, write_tokenizer_json
from tokenyard.formats.folder.classes import CLASSES, GENERIC
from tokenyard.formats.gguf import extract_tokenizer, is_gguf
from tokenyard.tokenizer import Tokenizer

BYTES = [bytes([byte]) for byte in range(256)]
CLASS_NAMES = [GENERIC, *CLASSES]
SIDECARS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "chat_template.json")


def read_file(data):
    """A file is refused with one of our errors, or gives a tokenizer whose cache changes nothing."""
    try:
        tokenizer = from_bytes(data, "r50k" if data.startswith(b"AA==") else None, TINY_CACHE_MB)
        encoding = tokenizer.encode(PROBE, special_tokens="parse", offset_unit="utf16")
        assert tokenizer.encode(PROBE, special_tokens="parse").ids == encoding.ids
        tokenizer.decode(encoding.ids, skip_special_tokens=False)
        tokenizer.decode_bytes(encoding.ids)
        tokenizer.explain(PROBE[:40])
    except TokenyardError:
        pass


@cache
def seed_files():
    """A small file of each format and model."""
    vocab = {token: id for id, token in enumerate(["[UNK]", "a", "b", "ab", "##b", "▁", "Ġ", "Ġa", "<0x41>"])}
    bpe = Library(models.BPE(vocab, [("a", "b"), ("Ġ", "a")], unk_token="[UNK]"))
    bpe.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(r"\d+|\s"), "isolated"), pre_tokenizers.ByteLevel()]
    )
    bpe.post_processor, bpe.decoder = processors.RobertaProcessing(("a", 1), ("b", 2)), decoders.ByteLevel()
    bpe.add_special_tokens([AddedToken("<mask>", lstrip=True, normalized=True)])
    unigram = Library(models.Unigram([(token, -1.5 - id) for token, id in vocab.items()], 0, byte_fallback=True))
    unigram.normalizer = normalizers.Sequence([normalizers.NFKC(), normalizers.Replace(" ", "▁"), normalizers.Strip()])
    unigram.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    unigram.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)])
    vocab_txt = "\n".join([*vocab, "[CLS]", "[SEP]"]).encode()
    return [
        bpe.to_str().encode(),
        unigram.to_str().encode(),
        vocab_txt,
        write_tokenizer_json(read_spec(Source({"file": vocab_txt}))),
        b"".join(b"%s %d\n" % (b64encode(token), id) for id, token in enumerate([*BYTES, b"ab", b" ab"])),
        *map(small_model, ("unigram", "bpe")),
    ]


def small_model(model_type):
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as rules:
        print("41\t61\n65 301\tE9\n9\t20\n10\t", file=rules, flush=True)
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["ab ba abab bab"] * 5),
            model_writer=model,
            model_type=model_type,
            vocab_size=12,
            hard_vocab_limit=False,
            user_defined_symbols=["<mask>"],
            normalization_rule_tsv=rules.name,
            minloglevel=2,
        )
    return model.getvalue()


def read_gguf(data):
    """As `read_file`. What is extracted from a file holds nothing more to leave out."""
    if is_gguf(data):
        with suppress(TokenyardError):
            extracted = extract_tokenizer(io.BytesIO(data))
            assert extract_tokenizer(io.BytesIO(extracted)) == extracted
            _ = Source({"file": extracted}).sidecars.chat_template
            read_file(extracted)


def seed_ggufs():
    template = {"general.name": "phi-3", "tokenizer.chat_template": "{{ bos_token }}"}
    return [gguf(model | template) for model in small_models().values()]


def seed_tekkens():
    vocab = [{"rank": id, "token_bytes": b64encode(token).decode()} for id, token in enumerate([*BYTES, b"ab"])]
    config = {"pattern": r"\S+|\s", "default_vocab_size": 259, "default_num_special_tokens": 2, "version": "v13"}
    return [
        json.dumps({"config": config, "special_tokens": [{"rank": 1, "token_str": "<s>"}], "vocab": vocab}).encode()
    ]


def read_folder(data):
    """The first byte picks a main file and the second a class. Each line after them is a sidecar."""
    main, name = seed_files()[sum(data[:1]) % len(seed_files())], CLASS_NAMES[sum(data[1:2]) % len(CLASS_NAMES)]
    files = {"file": main, "config.json": json.dumps({"tokenizer_class": name}).encode()}
    files |= zip(SIDECARS, data[2:].split(b"\n"), strict=False)
    with suppress(TokenyardError):
        source = read_as_folder(Source(files, "r50k" if main.startswith(b"AA==") else None))
        _ = source.sidecars.chat_template
        tokenizer = Tokenizer(read_spec(source), cache_mb=0.01)
        tokenizer.decode(tokenizer.encode(PROBE, special_tokens="parse").ids)


def seed_folders():
    listed = {"300": {"content": "<x>", "lstrip": True}}
    older = [
        {"add_bos_token": True, "extra_ids": 2},
        {"bos_token": {"content": "a"}},
        {"<x>": 300},
        {"chat_template": "a"},
    ]
    newer = [{"added_tokens_decoder": listed, "legacy": False, "extra_special_tokens": ["<y>"], "eos_token": "b"}]
    # A class that suits each of `seed_files`.
    names = ["GPT2Tokenizer", "T5Tokenizer", "BertTokenizer", GENERIC, GENERIC, "XLMRobertaTokenizer", GENERIC]
    return [
        bytes([main, CLASS_NAMES.index(name)]) + "\n".join(map(json.dumps, newer if main % 2 else older)).encode()
        for main, name in enumerate(names)
    ]
