"""Fuzz targets for GGUF, for Tekken, and for the sidecars of a model's folder."""

import io
import json
from base64 import b64encode
from contextlib import suppress
from functools import cache

from tests.fuzz.targets import BYTES, PROBE, read_file, seed_files
from tests.support.gguf import gguf, small_models
from tokenyard.errors import TokenyardError
from tokenyard.formats import Source, read_as_folder, read_spec
from tokenyard.formats.folder.classes import CLASSES, GENERIC
from tokenyard.formats.gguf import extract_tokenizer, is_gguf
from tokenyard.tokenizer import Tokenizer

CLASS_NAMES = [GENERIC, *CLASSES]
SIDECARS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "chat_template.json")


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


main_files = cache(seed_files)


def read_folder(data):
    """The first byte picks a main file and the second a class. Each line after them is a sidecar."""
    main, name = main_files()[sum(data[:1]) % len(main_files())], CLASS_NAMES[sum(data[1:2]) % len(CLASS_NAMES)]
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


FORMAT_TARGETS = {
    "gguf": (read_gguf, seed_ggufs),
    "tekken": (read_file, seed_tekkens),
    "folders": (read_folder, seed_folders),
}
