"""The parts of a `tokenizer.json` around its model. A part that is not known here is refused by name."""

from types import UnionType
from typing import Any, get_args

import msgspec

from tokenyard import spec
from tokenyard.errors import ArtifactError, UnsupportedError

_MEMBERS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "decoder": "decoders",
    "post_processor": "processors",
}


def read_components(value: Any, role: str, kinds: UnionType) -> tuple[Any, ...]:
    """The components in one role, with sequences flattened."""
    if value is None:
        return ()
    if not isinstance(value, dict) or not isinstance(value.get("type"), str):
        raise UnsupportedError(f"its {role} has no type. Save the file again with a current `tokenizers`.")
    name = value["type"]
    if name == "Sequence" and isinstance(members := value.get(_MEMBERS[role]), list):
        return tuple(component for member in members for component in read_components(member, role, kinds))
    known = {kind.__struct_config__.tag: kind for kind in get_args(kinds)}
    if name not in known:
        raise UnsupportedError(f"its {role} {name} is not supported. Those that are: Sequence, {', '.join(known)}.")
    options = _modern_metaspace(value) if name == "Metaspace" else value
    fields = known[name].__struct_encode_fields__  # `tokenizers` ignores any other key.
    try:
        component = msgspec.convert({key: options[key] for key in fields if key in options}, known[name])
    except msgspec.ValidationError as error:
        raise UnsupportedError(f"its {role} {name} has an option that is not supported: {error}.") from None
    _check(component, role)
    return (component,)


def _modern_metaspace(options: dict[str, Any]) -> dict[str, Any]:
    return options | {"prepend_scheme": "never"} if options.get("add_prefix_space") is False else options


def _check(component: spec.Component, role: str) -> None:
    match component:
        case spec.Metaspace(replacement=text) | spec.StripDecoder(content=text) if len(text) != 1:
            raise ArtifactError(f"its {role} needs one character where it has {text!r}. Use the publisher's file.")
        case spec.Split(pattern=pattern) | spec.Replace(pattern=pattern) if not (pattern.string or pattern.regex):
            raise UnsupportedError(f"its {role} has an empty pattern, which is not supported.")
