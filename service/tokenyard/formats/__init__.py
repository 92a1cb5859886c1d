"""Reads tokenizer files into a `Spec`, and writes one back as `tokenizer.json`."""

from tokenyard.formats.files import choose_files, collect_files
from tokenyard.formats.patterns import PATTERNS, split_for
from tokenyard.formats.sidecars import ChatTemplate, read_chat_template
from tokenyard.formats.source import Source, read_spec
from tokenyard.formats.tokenizer_json_writer import write_tokenizer_json

__all__ = [
    "PATTERNS",
    "ChatTemplate",
    "Source",
    "choose_files",
    "collect_files",
    "read_chat_template",
    "read_spec",
    "split_for",
    "write_tokenizer_json",
]
