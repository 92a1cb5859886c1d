"""The files that `transformers` keeps beside a vocabulary: settings, special tokens and the chat template."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from tokenyard.errors import ArtifactError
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


class Sidecars:
    """Each file is parsed once, and only when something in it is needed."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = {name: files[name] for name in SIDECARS if name in files}

    @cached_property
    def raw_config(self) -> dict[str, Any]:
        """`tokenizer_config.json`, as written."""
        return self._read_object(CONFIG)

    @cached_property
    def config(self) -> Config:
        try:
            return msgspec.convert(self.raw_config, Config, str_keys=True)
        except msgspec.ValidationError as error:
            raise ArtifactError(f"{CONFIG} is not as expected: {error}. Use the publisher's file.") from None

    @cached_property
    def named_tokens(self) -> dict[str, str]:
        """`bos_token`, `unk_token` and the like."""
        named = {}
        for settings in (self._read_object(SPECIAL_TOKENS_MAP), self.raw_config):
            for key, value in settings.items():
                content = value.get("content") if isinstance(value, dict) else value
                if key.endswith("_token") and isinstance(content, str):
                    named[key] = content
        return named

    @cached_property
    def chat_template(self) -> ChatTemplate | None:
        if TEMPLATE in self._files:
            with reading(TEMPLATE):
                found: str | list[_NamedTemplate] | None = read_text(plain_content(self._files[TEMPLATE]))
        else:
            found = self.config.chat_template
        if not found:
            return None
        templates = {"default": found} if isinstance(found, str) else {entry.name: entry.template for entry in found}
        return ChatTemplate(templates, self.named_tokens)

    def _read_object(self, name: str) -> dict[str, Any]:
        with reading(name):
            return read_json(plain_content(self._files.get(name, b"{}")), dict[str, Any])
