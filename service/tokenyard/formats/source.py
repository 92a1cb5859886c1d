"""Tells a file's format from its content, and reads it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
from msgspec.structs import replace

from tokenyard.errors import ArtifactError, UnsupportedError
from tokenyard.formats.claude import read_claude
from tokenyard.formats.content import plain_content, read_json, reading
from tokenyard.formats.files import is_merges
from tokenyard.formats.sidecars import SIDECARS, Sidecars
from tokenyard.formats.tiktoken import read_tiktoken
from tokenyard.formats.tokenizer_json import read_tokenizer_json
from tokenyard.formats.vocab_files import read_vocab_json, read_vocab_txt
from tokenyard.spec import MAX_VOCAB_SIZE, AddedToken, Spec

_TIKTOKEN_LINE = re.compile(rb"\s*[A-Za-z0-9+/]+=*[ \t]+\d+\s")
_FIRST_PIECE = re.compile(rb"\n.\n.", re.DOTALL)


@dataclass(frozen=True)
class Source:
    """All that decides a tokenizer's ids."""

    files: Mapping[str, bytes]
    pattern: str | None = None
    special_tokens: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def sidecars(self) -> Sidecars:
        return Sidecars(self.files)


def read_spec(source: Source) -> Spec:
    main = [name for name in source.files if name not in SIDECARS and not is_merges(name)]
    if len(main) != 1:
        raise ArtifactError(
            f"{', '.join(source.files)}: expected one vocabulary, and found {len(main)}. "
            "Give tokenizer.json, a .model or .tiktoken file, vocab.json beside merges.txt, or vocab.txt."
        )
    with reading(main[0]):
        return _with_special_tokens(_read(plain_content(source.files[main[0]]), source), source.special_tokens)


def _read(data: bytes, source: Source) -> Spec:
    if _TIKTOKEN_LINE.match(data):
        return read_tiktoken(data, source.pattern)
    if source.pattern is not None:
        raise ArtifactError("--pattern is for .tiktoken files, and this is not one. Leave it out.")
    if _FIRST_PIECE.match(data) and b"\x18" in data[:256]:
        from tokenyard.formats.sentencepiece import read_sentencepiece  # protobuf is slow to import.

        return read_sentencepiece(data)
    if not re.match(rb'\s*\{\s*("|\}|\Z)', data):
        return read_vocab_txt(data, source.sidecars)
    fields = read_json(data, dict[str, msgspec.Raw])
    if bytes(memoryview(fields.get("model", b""))[:1]) == b"{":
        return read_tokenizer_json(data)
    if bytes(memoryview(fields.get("tokens", b""))[:1]) == b"{":
        return read_claude(data)
    if {"config", "vocab"} <= fields.keys() and len(fields) < 20:
        raise UnsupportedError("Mistral's tekken.json is not supported. Add the model's tokenizer.json instead.")
    return read_vocab_json(data, source.files, source.sidecars)


def _with_special_tokens(spec: Spec, special_tokens: Mapping[str, int]) -> Spec:
    added = {token.id: token for token in spec.added_tokens}
    ids = {token.content: token.id for token in spec.added_tokens}
    for content, id in special_tokens.items():
        if not content or not 0 <= id < MAX_VOCAB_SIZE:
            raise ArtifactError(f"--special {content}={id} needs some text and an id from 0 to {MAX_VOCAB_SIZE - 1}.")
        holder = added[id].content.encode() if id in added else b"".join(spec.model.tokens[id : id + 1])
        if holder not in (b"", content.encode()):
            raise ArtifactError(
                f"--special {content}={id}: that id is {holder.decode(errors='replace')!r}. Use a free one."
            )
        if ids.get(content, id) != id:
            raise ArtifactError(f"--special {content}={id}: that token already has id {ids[content]}. Leave it out.")
        added[id] = AddedToken(id, content)
    return replace(spec, added_tokens=tuple(added.values()))
