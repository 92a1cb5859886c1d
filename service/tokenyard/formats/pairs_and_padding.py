"""What only pairs and padding need. A fault in it never stops a tokenizer from loading, since single texts work."""

from contextlib import suppress

from msgspec.structs import replace

from tokenyard.errors import ArtifactError
from tokenyard.formats.sidecars import Sidecars
from tokenyard.spec import Spec

_USUAL_PAD_TOKENS = ("[PAD]", "<pad>")


def with_pairs_and_padding(spec: Spec, sidecars: Sidecars) -> Spec:
    """Settles which token pads, and drops a template for pairs that adds an id which is no token."""
    pair = spec.wrapping.pair
    if not all(isinstance(slot.content, str) or _is_token(spec, slot.content) for slot in pair or ()):
        pair = None
    return replace(spec, wrapping=replace(spec.wrapping, pair=pair, pad_id=_pad_id(spec, sidecars)))


def _pad_id(spec: Spec, sidecars: Sidecars) -> int | None:
    added = {token.content: token for token in spec.added_tokens}
    with suppress(ArtifactError, ValueError):
        if named := sidecars.named_tokens.get("pad_token"):
            return added[named].id if named in added else spec.model.tokens.index(named.encode())
    if spec.wrapping.pad_id is not None and _is_token(spec, spec.wrapping.pad_id):
        return spec.wrapping.pad_id
    return next((added[text].id for text in _USUAL_PAD_TOKENS if text in added and added[text].special), None)


def _is_token(spec: Spec, id: int) -> bool:
    tokens = spec.model.tokens
    return (0 <= id < len(tokens) and bool(tokens[id])) or any(token.id == id for token in spec.added_tokens)
