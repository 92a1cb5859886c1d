"""A text or a pair as a model takes it: truncated, wrapped by the file's template and padded, as `tokenizers` does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from tokenyard import spec
from tokenyard.errors import InvalidRequestError
from tokenyard.tokenizer.encoding import Encoding

T = TypeVar("T")

Truncation = Literal["longest_first", "only_first", "only_second"]
Padding = Literal["longest", "max_length"]

_TEXT_INDEX = {"A": 0, "B": 1}


@dataclass(slots=True)
class ModelInput:
    """One row of a batch. Each list is made when it is asked for."""

    template: spec.Template
    encodings: Sequence[Encoding]  # Of the texts alone, without wrapping tokens.
    kept: Sequence[int]  # How many tokens of each text.
    count: int  # Without the padding.
    pad_id: int = 0
    pads: int = 0

    @property
    def truncated(self) -> bool:
        return sum(self.kept) < sum(map(len, self.encodings))

    @property
    def ids(self) -> list[int]:
        return self._joined(lambda encoding: encoding.ids, lambda id: id)

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each token's place in its own text."""
        return self._joined(lambda encoding: encoding.offsets, lambda _: (0, 0))

    @property
    def type_ids(self) -> list[int]:
        type_ids = []
        for slot in self.template:
            type_ids += [slot.type_id] * (1 if isinstance(slot.content, int) else self.kept[_TEXT_INDEX[slot.content]])
        return type_ids + [0] * self.pads

    @property
    def attention_mask(self) -> list[int]:
        return [1] * self.count + [0] * self.pads

    def _joined(self, of_text: Callable[[Encoding], list[T]], of_id: Callable[[int], T]) -> list[T]:
        values = []
        for slot in self.template:
            if isinstance(slot.content, int):
                values.append(of_id(slot.content))
            else:
                index = _TEXT_INDEX[slot.content]
                values += of_text(self.encodings[index])[: self.kept[index]]
        return values + [of_id(self.pad_id)] * self.pads


class Layout:
    """How each row of one batch is put together. What no text could satisfy is refused here, before any work."""

    def __init__(
        self,
        wrapping: spec.Wrapping,
        *,
        pairs: bool,
        add_special_tokens: bool,
        max_length: int | None = None,
        truncation: Truncation = "longest_first",
        padding: Padding | None = None,
    ) -> None:
        template = wrapping.pair if pairs else wrapping.single
        if template is None:
            raise InvalidRequestError(
                "This tokenizer's template for pairs is missing or damaged. Send single texts, or add the "
                "publisher's tokenizer.json."
            )
        self._template = template if add_special_tokens else tuple(_texts_of(template))
        self.wrapping_tokens = len(self._template) - (2 if pairs else 1)
        self._max_length, self._truncation, self._padding = max_length, truncation, padding
        self._pad_id = wrapping.pad_id or 0
        if padding and wrapping.pad_id is None:
            raise InvalidRequestError(
                "`padding` needs a pad token, and this tokenizer has none. Leave `padding` out, or add the tokenizer "
                "again with a `pad_token` in its tokenizer_config.json."
            )
        if max_length is None and (padding == "max_length" or truncation != "longest_first"):
            asked = '`padding` is "max_length"' if padding == "max_length" else f'`truncation` is "{truncation}"'
            raise InvalidRequestError(f"{asked}, which needs a `max_length`. Give one.")
        if max_length is not None and max_length < self.wrapping_tokens:
            raise InvalidRequestError(
                f"`max_length` is {max_length}, but this tokenizer wraps every {'pair' if pairs else 'text'} in "
                f"{self.wrapping_tokens} tokens. Raise it, or set `add_special_tokens` to false."
            )

    def rows(self, *columns: Sequence[Encoding]) -> list[ModelInput]:
        """Takes the first texts and, for pairs, the second texts, all encoded without wrapping tokens."""
        rows: list[ModelInput] = []
        for encodings in zip(*columns, strict=True):
            try:
                kept = self._kept(list(map(len, encodings)))
            except InvalidRequestError as error:
                place = f"`texts[{len(rows)}]`: " if len(columns[0]) > 1 else ""
                raise InvalidRequestError(f"{place}{error}") from None
            rows.append(ModelInput(self._template, encodings, kept, sum(kept) + self.wrapping_tokens, self._pad_id))
        if self._padding:
            longest = max((row.count for row in rows), default=0)
            length = self._max_length if self._padding == "max_length" and self._max_length else longest
            for row in rows:
                row.pads = length - row.count
        return rows

    def _kept(self, lengths: list[int]) -> list[int]:
        if self._max_length is None or sum(lengths) <= (room := self._max_length - self.wrapping_tokens):
            return lengths
        if room == 0:
            return [0] * len(lengths)
        if self._truncation == "longest_first":
            return _shared(room, lengths)
        index = 1 if self._truncation == "only_second" else 0
        excess = sum(lengths) - room
        if index == len(lengths):
            raise InvalidRequestError(
                '`truncation` is "only_second", and there is no second text to cut. Give one, or use "longest_first".'
            )
        if lengths[index] <= excess:
            raise InvalidRequestError(
                f"`max_length` is {self._max_length}, so {excess} tokens must go, and `truncation` "
                f'"{self._truncation}" would leave nothing of that text, which has {lengths[index]}. '
                'Raise `max_length`, or use "longest_first".'
            )
        lengths[index] -= excess
        return lengths


def _texts_of(template: spec.Template) -> Iterator[spec.Slot]:
    return (slot for slot in template if isinstance(slot.content, str))


def _shared(room: int, lengths: list[int]) -> list[int]:
    """The shorter text keeps up to half of the room, and the other has the rest. Of equals, the first is shorter."""
    if len(lengths) == 1:
        return [room]
    shorter = min(*lengths, room // 2)
    return [shorter, room - shorter] if lengths[0] <= lengths[1] else [room - shorter, shorter]
