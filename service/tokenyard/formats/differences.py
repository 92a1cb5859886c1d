"""Whether two readings of a tokenizer's files can give different ids."""

from msgspec.structs import replace

from tokenyard import spec
from tokenyard.formats.source import Source


def differences(one: Source, other: Source) -> list[str]:
    """The names of the parts that differ. Decoders and offsets are no part of the ids.

    Nor are pairs compared: the answer decides a version's digest, which must stay what it has always been.
    """
    ours, theirs = _parts(one), _parts(other)
    return [name for name in ours if ours[name] != theirs[name]]


def _parts(source: Source) -> dict[str, object]:
    tokenizer, chat_template = source.spec, source.sidecars.chat_template
    return {
        "vocabulary or scores": tokenizer.model,
        # Where nothing is normalized, it makes no difference whether a token is looked for before or after.
        "added tokens": {
            token if tokenizer.normalizers else replace(token, normalized=False) for token in tokenizer.added_tokens
        },
        "normalizer": tokenizer.normalizers,
        "pre-tokenizer": [
            replace(step, trim_offsets=True) if isinstance(step, spec.ByteLevel) else step
            for step in tokenizer.pre_tokenizers
        ],
        "tokens around a text": (tokenizer.wrapping.before, tokenizer.wrapping.after),
        "tokens that the chat template names": chat_template and chat_template.used_variables,
    }
