"""Which class `AutoTokenizer` picks for a folder."""

import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from importlib import resources

import msgspec
from msgspec import Struct

from tokenyard.formats.content import plain_content, read_settings, reading
from tokenyard.formats.folder.classes import GENERIC
from tokenyard.formats.sidecars import MODEL_CONFIG, Sidecars


class _Tables(Struct):
    generic_repositories: list[str]
    overruling_model_types: frozenset[str]
    aliases: dict[str, str]
    model_types: dict[str, list[str]]


class _ModelConfig(Struct):
    model_type: str | None = None
    model_name: object = None
    tokenizer_class: str | None = None


@cache
def _tables() -> _Tables:
    text = resources.files(__package__).joinpath("auto_class.toml").read_text("utf-8")
    return msgspec.convert(tomllib.loads(text), _Tables)


def choose_class(files: Mapping[str, bytes], repository: str = "") -> str | None:
    """The name of the class, or None if the folder names neither a class nor a type of model that has one."""
    tables, sidecars = _tables(), Sidecars(files)
    with reading(MODEL_CONFIG):
        model = read_settings(files.get(MODEL_CONFIG, b"{}"), _ModelConfig)
    declared = (sidecars.config.tokenizer_class or model.tokenizer_class or "").removesuffix("Fast")
    declared = tables.aliases.get(declared, declared)
    registered = next((name for name, types in tables.model_types.items() if model.model_type in types), None)
    is_overruled = not tables.overruling_model_types.isdisjoint([model.model_type, str(model.model_name)])

    if own_class := _class_in_own_code(sidecars):
        return declared or registered or own_class  # Unless it is told to trust that code, it prefers its own.
    if any(fnmatchcase(repository.lower(), pattern) for pattern in tables.generic_repositories):
        return GENERIC
    if registered and (is_overruled or registered == GENERIC):
        return registered
    if declared == "LlamaTokenizer" and b'"ByteLevel"' in plain_content(files.get("tokenizer.json", b"{}")):
        return GENERIC  # DeepSeek's and others' files name a class that would split their text wrongly.
    return declared or registered


def _class_in_own_code(sidecars: Sidecars) -> str | None:
    """Such as `tokenization_acme.AcmeTokenizer`. A config lists a slow and a fast one, and either may be null."""
    auto_map = sidecars.raw_config.get("auto_map")
    listed = auto_map.get("AutoTokenizer") if isinstance(auto_map, dict) else auto_map
    return next((str(name) for name in (listed if isinstance(listed, list) else [listed]) if name), None)
