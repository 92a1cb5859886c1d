"""The parts of a `tokenizer.json` around its model. A part that is not known here is refused by name."""

from types import UnionType
from typing import Any, get_args

import msgspec
from msgspec import Struct

from tokenyard import spec
from tokenyard.errors import ArtifactError, UnsupportedError

_MEMBERS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "decoder": "decoders",
    "post_processor": "processors",
}


class ByteLevelProcessor(spec.Component, frozen=True, tag="ByteLevel"):
    add_prefix_space: bool = True
    trim_offsets: bool = True
    use_regex: bool = True


class BertProcessing(spec.Component, frozen=True):
    sep: tuple[str, int]
    cls: tuple[str, int]


class RobertaProcessing(BertProcessing, frozen=True):
    trim_offsets: bool = True
    add_prefix_space: bool = True


class _TemplatePart(Struct):
    id: str
    type_id: int = 0


class _TemplateToken(Struct):
    ids: list[int]


class TemplateProcessing(spec.Component, frozen=True):
    single: list[dict[str, _TemplatePart]]
    special_tokens: dict[str, _TemplateToken]
    pair: Any = None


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


def read_wrapping(value: Any) -> spec.Wrapping:
    kinds = ByteLevelProcessor | BertProcessing | RobertaProcessing | TemplateProcessing
    wrappings, trim_offsets, keeps_prefix_space = [], False, False
    for processor in read_components(value, "post_processor", kinds):
        if isinstance(processor, ByteLevelProcessor | RobertaProcessing) and processor.trim_offsets:
            trim_offsets, keeps_prefix_space = True, processor.add_prefix_space
        if isinstance(processor, BertProcessing):
            wrappings.append(([processor.cls[1]], [processor.sep[1]]))
        elif isinstance(processor, TemplateProcessing):
            wrappings.append(_template_ids(processor))
    if len(wrappings) > 1:
        raise UnsupportedError("its post_processor Sequence adds tokens in more than one step, which is not supported.")
    before, after = wrappings[0] if wrappings else ([], [])
    return spec.Wrapping(tuple(before), tuple(after), trim_offsets, keeps_prefix_space)


def _template_ids(template: TemplateProcessing) -> tuple[list[int], list[int]]:
    sides: list[list[int]] = [[]]
    for part in template.single:
        if "Sequence" in part:
            sides.append([])
        elif "SpecialToken" in part and part["SpecialToken"].id in template.special_tokens:
            sides[-1] += template.special_tokens[part["SpecialToken"].id].ids
        else:
            raise ArtifactError(
                "its TemplateProcessing uses a token that it does not define. Use the publisher's file."
            )
    if len(sides) != 2:
        raise UnsupportedError("its TemplateProcessing does not hold the text exactly once, which is not supported.")
    return sides[0], sides[1]
