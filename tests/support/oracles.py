"""The library that made each file, behind one interface."""

import base64
from functools import cache

import sentencepiece
import tiktoken
import tokenizers
from tiktoken_ext import openai_public

from tests.support.vocabularies import vocabulary_path

LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


class HuggingFace:
    def __init__(self, tokenizer):
        self.library = tokenizer
        tokenizer.no_truncation()
        tokenizer.no_padding()

    def encode(self, text, add_special_tokens=True):
        """As `special_tokens="parse"`."""
        return self.library.encode(text, add_special_tokens=add_special_tokens).ids

    def decode(self, ids):
        return self.library.decode(ids)


class Tiktoken:
    def __init__(self, encoding):
        self.library = encoding

    def encode(self, text, add_special_tokens=True):
        """As `special_tokens="text"`."""
        return self.library.encode_ordinary(text)

    def decode(self, ids):
        return self.library.decode(ids)


class SentencePiece:
    def __init__(self, model):
        self.library = sentencepiece.SentencePieceProcessor(model_proto=model)

    def encode(self, text, add_special_tokens=True):
        """As `special_tokens="text"`."""
        return self.library.encode(text)

    def decode(self, ids):
        return self.library.decode(ids)


def special_tokens_mode(reference):
    """The `special_tokens` under which our ids must equal this oracle's on any text."""
    return "parse" if isinstance(reference, HuggingFace) else "text"


def read_ranks(path):
    return {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, path.read_bytes().splitlines())}


def tiktoken_encoding(name):
    ranks = read_ranks(vocabulary_path(name))
    if name in ("llama3", "qwen"):
        pattern = LLAMA3 if name == "llama3" else LLAMA3.replace(r"\p{N}{1,3}", r"\p{N}")
        return tiktoken.Encoding(name, pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    # tiktoken's own pattern and special tokens, with our copy of the file in place of its download.
    download, openai_public.load_tiktoken_bpe = openai_public.load_tiktoken_bpe, lambda *_, **__: ranks
    try:
        return tiktoken.Encoding(**getattr(openai_public, name)())
    finally:
        openai_public.load_tiktoken_bpe = download


@cache
def oracle(name):
    path = vocabulary_path(name)
    if path.suffix == ".json":
        return HuggingFace(tokenizers.Tokenizer.from_file(str(path)))
    if path.suffix == ".model":
        return SentencePiece(path.read_bytes())
    return Tiktoken(tiktoken_encoding(name))
