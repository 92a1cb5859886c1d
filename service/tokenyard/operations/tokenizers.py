"""What is loaded."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from tokenyard.operations.context import Context
from tokenyard.operations.requests import Request, Resolved
from tokenyard.spec import Algorithm
from tokenyard.store import Loaded, Registry


class NoParameters(Request):
    pass


class TokenizerSummary(Struct):
    tokenizer: Resolved
    name: str
    version: int
    digest: Annotated[str, Meta(description="The SHA-256, in hex, of all that decides its ids and counts.")]
    algorithm: Algorithm
    vocab_size: Annotated[int, Meta(description="The highest id, plus one; without ids, the tokens known.")]
    latest: Annotated[bool, Meta(description="Whether the bare name stands for this version.")]
    aliases: list[str]
    has_chat_template: bool
    has_ids: Annotated[bool, Meta(description="False if it only counts, as Claude's do: their ids are not known.")]


class TokenizerList(Struct):
    tokenizers: list[TokenizerSummary]
    default: Annotated[
        str | None, Meta(description="The version that answers a request that names none. Null if none has ids.")
    ]


class Wrapping(Struct):
    """The ids that `add_special_tokens` puts around a text."""

    before: tuple[int, ...]
    after: tuple[int, ...]


class TokenizerDetails(TokenizerSummary):
    source: Annotated[str, Meta(description="Where its files came from.")]
    files: Annotated[dict[str, str], Meta(description="Each file's SHA-256.")]
    pattern: Annotated[str | None, Meta(description="How a `.tiktoken` vocabulary splits text into words.")]
    special_tokens: dict[str, int]
    unknown_id: int | None
    wrapping: Wrapping
    compiled: Annotated[bool, Meta(description="False if a stage runs a general regular expression, which is slower.")]


def list_tokenizers(request: NoParameters, context: Context) -> TokenizerList:
    """List every loaded version of every tokenizer."""
    registry = context.registry
    summaries = [TokenizerSummary(**_summary(loaded, registry)) for loaded in registry]
    default = registry.default if summaries else registry.resolve(None)  # An empty store's error says how to fill it.
    return TokenizerList(summaries, default.ref if default else None)


def describe_tokenizer(request: NoParameters, context: Context, ref: str) -> TokenizerDetails:
    """Describe one tokenizer in full."""
    loaded = context.registry.resolve(ref)
    tokenizer = loaded.tokenizer
    return TokenizerDetails(
        **_summary(loaded, context.registry),
        source=loaded.manifest.source,
        files=loaded.manifest.files,
        pattern=loaded.manifest.options.pattern,
        special_tokens=tokenizer.special_tokens,
        unknown_id=tokenizer.unknown_id,
        wrapping=Wrapping(tokenizer.wrapping.before, tokenizer.wrapping.after),
        compiled=tokenizer.compiled,
    )


def _summary(loaded: Loaded, registry: Registry) -> dict[str, Any]:
    return {
        "tokenizer": loaded.ref,
        "name": loaded.name,
        "version": loaded.version.number,
        "digest": loaded.manifest.digest,
        "algorithm": loaded.tokenizer.algorithm,
        "vocab_size": loaded.tokenizer.vocab_size,
        "latest": registry.latest[loaded.name] is loaded,
        "aliases": registry.aliases_of(loaded),
        "has_chat_template": loaded.chat_template is not None,
        "has_ids": loaded.has_ids,
    }
