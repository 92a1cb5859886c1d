"""Mistral's `tekken.json`: tiktoken's ranks and pattern, numbered after a block of special tokens."""

from typing import Annotated

from msgspec import Meta, Struct

from tokenyard import spec
from tokenyard.errors import ArtifactError
from tokenyard.formats.content import DOWNLOAD_AGAIN, read_json
from tokenyard.formats.numbering import check_ids, check_reserved

# Files up to version 7 may leave these out.
_FIRST_SPECIAL_TOKENS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]"),
    *("[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]", "[PREFIX]", "[MIDDLE]"),
    *("[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"),
)
_EARLY_VERSIONS = ("v1", "v2", "v3", "v7")


class _Config(Struct):
    pattern: str
    default_vocab_size: int
    default_num_special_tokens: Annotated[int, Meta(ge=0)]
    version: str


class _Token(Struct, gc=False):
    rank: int
    token_bytes: bytes


class _SpecialToken(Struct):
    rank: int
    token_str: Annotated[str, Meta(min_length=1)]


class _File(Struct):
    config: _Config
    vocab: list[_Token]
    special_tokens: list[_SpecialToken] | None = None


def read_tekken(data: bytes) -> spec.Spec:
    file = read_json(data, _File)
    size, first_id = file.config.default_vocab_size, file.config.default_num_special_tokens
    check_ids([first_id, size - 1])
    check_reserved(first_id, "its default_num_special_tokens")
    used = file.vocab[: max(size - first_id, 0)]  # The file lists more tokens than the model has.
    tokens = [token.token_bytes for token in used]
    if (
        [token.rank for token in used] != list(range(size - first_id))
        or tokens[:256] != [bytes([byte]) for byte in range(256)]
        or len(set(tokens) - {b""}) < len(tokens)
    ):
        raise ArtifactError(f"its vocab lacks tokens, repeats one or is out of order. {DOWNLOAD_AGAIN}")
    return spec.Spec(
        model=spec.Bpe(tokens=[b""] * first_id + tokens, byte_level=True, ignore_merges=True),
        added_tokens=tuple(spec.AddedToken(id, name) for id, name in enumerate(_special_tokens(file))),
        pre_tokenizers=(spec.TiktokenSplit(file.config.pattern),),
        decoders=(spec.ByteLevel(),),
    )


def _special_tokens(file: _File) -> list[str]:
    if file.special_tokens is not None:
        by_rank = {token.rank: token.token_str for token in file.special_tokens}
    elif file.config.version in _EARLY_VERSIONS:
        by_rank = dict(enumerate(_FIRST_SPECIAL_TOKENS))
    else:
        raise ArtifactError(
            f"a tekken.json of version {file.config.version!r} must list its special_tokens. {DOWNLOAD_AGAIN}"
        )
    names = [by_rank.pop(id, f"<SPECIAL_{id}>") for id in range(file.config.default_num_special_tokens)]
    if by_rank or len(set(names)) < len(names):
        raise ArtifactError(f"its special_tokens repeat one, or do not fit before its vocab. {DOWNLOAD_AGAIN}")
    return names
