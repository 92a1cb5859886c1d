"""llama.cpp's GGUF: a whole model in one file, with its tokenizer among the metadata at the start."""

from tokenyard.formats.gguf.metadata import Metadata, extract_tokenizer, is_gguf
from tokenyard.formats.gguf.vocabulary import read_gguf, tokenizer_config

__all__ = ["Metadata", "extract_tokenizer", "is_gguf", "read_gguf", "tokenizer_config"]
