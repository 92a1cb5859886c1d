"""The tokenizers that `pull` knows by name, each pinned by SHA-256 at its publisher's own address."""

import codecs
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

import msgspec
from msgspec import Struct

from tokenyard.formats import Source
from tokenyard.store.manifest import Options, digest_of, sha256

DEMO = "demo"
DEFAULT_SET = ("gpt2", "o200k_base", "cl100k_base", "bert-base-uncased", "t5-small")


class Numbered(Struct, frozen=True, forbid_unknown_fields=True):
    """A run of special tokens with consecutive ids, such as `<|extra_0|>` to `<|extra_204|>`."""

    name: str
    first: int
    last: int
    first_id: int


class Entry(Struct, frozen=True, forbid_unknown_fields=True):
    files: dict[str, str]
    repo: str | None = None
    revision: str = ""
    url: str | None = None
    pattern: str | None = None
    special_tokens: dict[str, int] = {}
    numbered_tokens: list[Numbered] = []

    @property
    def options(self) -> Options:
        numbered = {
            run.name.format(number): run.first_id + number - run.first
            for run in self.numbered_tokens
            for number in range(run.first, run.last + 1)
        }
        return Options(self.pattern, self.special_tokens | numbered)

    @property
    def digest(self) -> str:
        return digest_of(self.files, self.options)


@cache
def catalogue() -> dict[str, Entry]:
    tables = tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text("utf-8"))
    return msgspec.convert(tables, dict[str, Entry])


def pullable_names() -> list[str]:
    return [*(name for name, entry in catalogue().items() if entry.url or entry.repo), DEMO]


def demo_source() -> Source:
    return Source({"tokenizer.json": files(__package__).joinpath(DEMO, "tokenizer.json").read_bytes()})


def with_known_options(source: Source, name: str) -> Source:
    """Gives a `.tiktoken` file that the catalogue knows its pattern and special tokens. The source's own win."""
    entry = _recognise(source.files.values(), name)
    if entry is None:
        return source
    return Source(
        source.files,
        source.pattern or entry.pattern,
        _overridden(entry.options.special_tokens, source.special_tokens),
    )


def _recognise(contents: Iterable[bytes], name: str) -> Entry | None:
    hashes = {sha256(content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")) for content in contents}
    matches = {key: entry for key, entry in catalogue().items() if entry.pattern and hashes & set(entry.files.values())}
    # Encodings can share a file (o200k_base, o200k_harmony). The name chooses, or else the first.
    return matches.get(name) or next(iter(matches.values()), None)


def _overridden(known: Mapping[str, int], given: Mapping[str, int]) -> dict[str, int]:
    taken = set(given.values())
    return {token: token_id for token, token_id in known.items() if token_id not in taken} | dict(given)
