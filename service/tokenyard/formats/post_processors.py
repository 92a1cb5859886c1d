"""The `post_processor` of a `tokenizer.json`, which wraps a text or a pair of them."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokenyard import spec
from tokenyard.errors import ArtifactError, UnsupportedError
from tokenyard.formats.components import read_components
from tokenyard.formats.wrappings import like_bert, like_llama, like_roberta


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


class _Item(Struct):
    id: str
    type_id: int = 0


class _TemplateToken(Struct):
    ids: list[int]


_Items = list[dict[str, _Item]]


class TemplateProcessing(spec.Component, frozen=True):
    single: _Items
    special_tokens: dict[str, _TemplateToken]
    pair: Any = None


def read_wrapping(value: Any) -> spec.Wrapping:
    kinds = ByteLevelProcessor | BertProcessing | RobertaProcessing | TemplateProcessing
    wrappings, trim_offsets, keeps_prefix_space = [], False, False
    for processor in read_components(value, "post_processor", kinds):
        if isinstance(processor, ByteLevelProcessor | RobertaProcessing) and processor.trim_offsets:
            trim_offsets, keeps_prefix_space = True, processor.add_prefix_space
        if isinstance(processor, BertProcessing):
            style = like_roberta if isinstance(processor, RobertaProcessing) else like_bert
            wrappings.append(style([processor.cls[1]], [processor.sep[1]]))
        elif isinstance(processor, TemplateProcessing):
            wrappings.append(spec.Wrapping(_single(processor), _pair(processor)))
    if len(wrappings) > 1:
        raise UnsupportedError("its post_processor Sequence adds tokens in more than one step, which is not supported.")
    wrapping = wrappings[0] if wrappings else spec.Wrapping()
    return replace(wrapping, trim_offsets=trim_offsets, keeps_prefix_space=keeps_prefix_space)


def _single(processor: TemplateProcessing) -> spec.Template:
    slots = _slots(processor.single, processor.special_tokens)
    if sum(isinstance(slot.content, str) for slot in slots) != 1:
        raise UnsupportedError("its TemplateProcessing does not hold the text exactly once, which is not supported.")
    return tuple(spec.Slot("A", slot.type_id) if slot.content == "B" else slot for slot in slots)


def _pair(processor: TemplateProcessing) -> spec.Template | None:
    try:
        slots = _slots(msgspec.convert(processor.pair, _Items), processor.special_tokens)
    except (msgspec.ValidationError, ArtifactError):
        return None
    return slots if sorted(slot.content for slot in slots if isinstance(slot.content, str)) == ["A", "B"] else None


def _slots(items: _Items, tokens: Mapping[str, _TemplateToken]) -> spec.Template:
    slots = []
    for item in items:
        if text := item.get("Sequence"):
            slots.append(spec.Slot("B" if text.id == "B" else "A", text.type_id))
        elif (token := item.get("SpecialToken")) and token.id in tokens:
            slots += [spec.Slot(id, token.type_id) for id in tokens[token.id].ids]
        else:
            raise ArtifactError(
                "its TemplateProcessing uses a token that it does not define. Use the publisher's file."
            )
    return tuple(slots)


def write_post_processors(wrapping: spec.Wrapping, names: Mapping[int, str]) -> list[object]:
    """The steps that `read_wrapping` would read back."""
    steps: list[object] = [spec.ByteLevel(wrapping.keeps_prefix_space)] if wrapping.trim_offsets else []
    pair = wrapping.pair or like_llama(wrapping.before, wrapping.after).pair or ()  # `tokenizers` needs one to load.
    plain = spec.Wrapping()
    if (wrapping.single, pair) == (plain.single, plain.pair):
        return steps

    def item(slot: spec.Slot) -> object:
        kind, id = (
            ("Sequence", slot.content) if isinstance(slot.content, str) else ("SpecialToken", names[slot.content])
        )
        return {kind: {"id": id, "type_id": slot.type_id}}

    ids = [slot.content for slot in wrapping.single + pair if isinstance(slot.content, int)]
    template = {
        "type": "TemplateProcessing",
        "single": list(map(item, wrapping.single)),
        "pair": list(map(item, pair)),
        "special_tokens": {names[id]: {"id": names[id], "ids": [id], "tokens": [names[id]]} for id in ids},
    }
    return [*steps, template]
