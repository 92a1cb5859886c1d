"""A rank file in a folder. Its ids leave room for special tokens, so those get the ids that the sidecars state."""

from msgspec.structs import asdict, replace

from tokenyard import spec
from tokenyard.errors import ArtifactError
from tokenyard.formats.folder.classes import around_by_flags, wrapping_of
from tokenyard.formats.folder.settings import Settings
from tokenyard.formats.numbering import check_ids, check_reserved, holder_of
from tokenyard.formats.sidecars import Sidecars


def with_stated_tokens(ranks: spec.Spec, sidecars: Sidecars) -> spec.Spec:
    settings, tokens = Settings(sidecars, {}), ranks.model.tokens
    check_ids([0, *settings.numbered])
    added = {token.id: token for token in ranks.added_tokens}
    for id, entry in settings.numbered.items():
        holder = holder_of(id, tokens, added)
        if not entry.content or holder not in (b"", entry.content.encode()):
            raise ArtifactError(
                f"a sidecar adds {entry.content!r} as id {id}, which is {holder.decode(errors='replace')!r}. "
                "Check that the files and options belong to the same model."
            )
        added[id] = spec.AddedToken(id, **asdict(entry))
    gaps = set(range(len(tokens), max(settings.numbered, default=0))) - added.keys()
    check_reserved(len(gaps), "a sidecar's highest id")
    added |= {id: spec.AddedToken(id, f"<|reserved_token_{id}|>") for id in sorted(gaps)}

    ids = {token.content: id for id, token in added.items()}
    next_id = max([len(tokens) - 1, *added]) + 1
    ordinary = {token: id for id, token in enumerate(tokens)}
    for entry in (*settings.extra_tokens([]), *settings.named_tokens().values()):
        if entry.content and entry.content not in ids:
            id = ordinary.get(entry.content.encode(), next_id)
            ids[entry.content], added[id] = id, spec.AddedToken(id, **asdict(entry))
            next_id = max(next_id, id + 1)
    return replace(ranks, added_tokens=tuple(added.values()), wrapping=wrapping_of(around_by_flags(settings), ids))
