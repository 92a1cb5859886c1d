"""The files that `transformers` keeps beside a vocabulary: settings, special tokens and the chat template."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from tokenyard.formats.content import plain_content, read_json, read_text, reading

CONFIG, SPECIAL_TOKENS_MAP, TEMPLATE = "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja"
SIDECARS = (CONFIG, SPECIAL_TOKENS_MAP, TEMPLATE)


class TokenEntry(Struct):
    content: str
    special: bool = True
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False


class _NamedTemplate(Struct):
    name: str
    template: str


class Config(Struct):
    tokenizer_class: str | None = None
    do_lower_case: bool | None = None
    strip_accents: bool | None = None
    tokenize_chinese_chars: bool = True
    add_prefix_space: bool | None = None
    add_bos_token: bool | None = None
    added_tokens_decoder: dict[int, TokenEntry] = {}
    chat_template: str | list[_NamedTemplate] | None = None


@dataclass(frozen=True)
class ChatTemplate:
    templates: dict[str, str]
    variables: dict[str, str]


def read_config(files: Mapping[str, bytes]) -> Config:
    with reading(CONFIG):
        return read_json(plain_content(files.get(CONFIG, b"{}")), Config)


def read_named_tokens(files: Mapping[str, bytes]) -> dict[str, str]:
    """`bos_token`, `unk_token` and the like."""
    named = {}
    for name in (SPECIAL_TOKENS_MAP, CONFIG):
        with reading(name):
            settings = read_json(plain_content(files.get(name, b"{}")), dict[str, Any])
        for key, value in settings.items():
            content = value.get("content") if isinstance(value, dict) else value
            if key.endswith("_token") and isinstance(content, str):
                named[key] = content
    return named


def read_chat_template(files: Mapping[str, bytes]) -> ChatTemplate | None:
    if TEMPLATE in files:
        with reading(TEMPLATE):
            found: str | list[_NamedTemplate] | None = read_text(plain_content(files[TEMPLATE]))
    else:
        found = read_config(files).chat_template
    if not found:
        return None
    templates = {"default": found} if isinstance(found, str) else {entry.name: entry.template for entry in found}
    return ChatTemplate(templates, read_named_tokens(files))
