"""What is loaded."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from tokenyard.operations.context import Context
from tokenyard.operations.requests import AlgorithmField, Request, Resolved
from tokenyard.store import Loaded, Registry


class NoParameters(Request):
    pass


class TokenizerSummary(Struct):
    tokenizer: Resolved
    name: Annotated[str, Meta(description="The name that all its versions share.")]
    version: Annotated[int, Meta(description="Its number among them, from 1.")]
    digest: Annotated[str, Meta(description="The SHA-256, in hex, of all that decides its ids and counts.")]
    algorithm: AlgorithmField
    vocab_size: Annotated[int, Meta(description="The highest id, plus one; without ids, the tokens known.")]
    latest: Annotated[bool, Meta(description="Whether the bare name stands for this version.")]
    aliases: Annotated[list[str], Meta(description="Other names that stand for this version.")]
    has_chat_template: Annotated[bool, Meta(description="Whether it can write out a chat.")]
    has_ids: Annotated[bool, Meta(description="False if it only counts, as Claude's do: their ids are not known.")]


class TokenizerList(Struct):
    tokenizers: Annotated[list[TokenizerSummary], Meta(description="Every loaded version.")]
    default: Annotated[
        str | None, Meta(description="The version that answers a request that names none. Null if none has ids.")
    ]


class Wrapping(Struct):
    """The ids that `add_special_tokens` puts around a text."""

    before: Annotated[tuple[int, ...], Meta(description="The ids before the text.")]
    after: Annotated[tuple[int, ...], Meta(description="The ids after the text.")]


class TokenizerDetails(TokenizerSummary):
    source: Annotated[str, Meta(description="Where its files came from.")]
    files: Annotated[dict[str, str], Meta(description="Each file's SHA-256.")]
    pattern: Annotated[str | None, Meta(description="How a `.tiktoken` vocabulary splits text into words.")]
    special_tokens: Annotated[dict[str, int], Meta(description="Each special token's id.")]
    unknown_id: Annotated[int | None, Meta(description="The id of the unknown token, if it has one.")]
    wrapping: Annotated[Wrapping, Meta(description="What `add_special_tokens` adds.")]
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
