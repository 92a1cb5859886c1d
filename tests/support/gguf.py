"""Writes GGUF files, and reads llama.cpp's test suites."""

import struct
from pathlib import Path

from tokenyard.formats.spelling import ALPHABET

_SEPARATOR = "\n__ggml_vocab_test__\n"
_NUMBERS = {bool: (7, "?"), int: (5, "i"), float: (6, "f")}


def gguf(metadata, version=3):
    """A file with no tensors. A key without a dot is one of `tokenizer.ggml`."""
    entries = (
        _string(key if "." in key else f"tokenizer.ggml.{key}") + _value(value) for key, value in metadata.items()
    )
    return b"GGUF" + struct.pack("<IQQ", version, 0, len(metadata)) + b"".join(entries)


def _string(text):
    return struct.pack("<Q", len(text.encode())) + text.encode()


def _value(value):
    is_list = isinstance(value, list)
    items = value if is_list else [value]
    if isinstance(items[0], str):
        kind, content = 8, b"".join(map(_string, items))
    else:
        kind, code = _NUMBERS[type(items[0])]
        content = struct.pack(f"<{len(items)}{code}", *items)
    return (struct.pack("<IIQ", 9, kind, len(items)) if is_list else struct.pack("<I", kind)) + content


def small_models():
    """The metadata of a tiny tokenizer of each model."""
    pieces = ["<unk>", "<s>", "</s>", "▁", "a", "b", "ab", "▁ab", "<x>", "<0x0A>"]
    scored = {"tokens": pieces, "token_type": [2, 3, 3, 1, 1, 1, 1, 1, 4, 6], "scores": [-1.0 * n for n in range(10)]}
    roles = {"unknown_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "seperator_token_id": 2}
    return {
        "gpt2": {"model": "gpt2", "pre": "qwen2", "tokens": [*ALPHABET, "ab", "Ġab"], "merges": ["a b", "Ġ ab"]},
        "gemma4": {"model": "gemma4", "merges": ["a b", "▁ ab"]} | scored | roles,
        **{model: {"model": model} | scored | roles for model in ("llama", "t5", "bert")},
    }


def suite(path):
    """Each text of a vocabulary's suite, with llama.cpp's ids for it."""
    texts = Path(f"{path}.inp").read_bytes().decode().removesuffix(_SEPARATOR).split(_SEPARATOR)
    ids = [list(map(int, line.split())) for line in Path(f"{path}.out").read_text().splitlines()]
    return list(zip(texts, ids, strict=True))
