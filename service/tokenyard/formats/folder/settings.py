"""What a folder's sidecars tell a tokenizer class: its options, and the tokens to add to its vocabulary."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from tokenyard.errors import ArtifactError
from tokenyard.formats.sidecars import ADDED_TOKENS, CONFIG, SPECIAL_TOKENS_MAP, Sidecars, TokenEntry

T = TypeVar("T")

# In the order in which new ones are numbered.
_ROLES = tuple(f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"))
_EXTRA, _ADDITIONAL = "extra_special_tokens", "additional_special_tokens"  # The newer name and the older.


class _Token(Struct):
    """A token as `transformers` saves it. Its defaults are not those of `tokenizer.json`."""

    content: str
    special: bool = False
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool | None = None

    def entry(self, *, special: bool = False) -> TokenEntry:
        special |= self.special
        normalized = not special if self.normalized is None else self.normalized
        return TokenEntry(self.content, special, self.single_word, self.lstrip, self.rstrip, normalized)


class Settings:
    def __init__(
        self, sidecars: Sidecars, defaults: Mapping[str, Any], in_tokenizer_json: Mapping[int, TokenEntry] | None = None
    ) -> None:
        """`defaults` are the class's own. `in_tokenizer_json` is the tokens that that file adds, if there is one."""
        given = dict(sidecars.raw_config)
        if in_tokenizer_json is not None:  # Its post-processor decides instead.
            given |= {"add_bos_token": None, "add_eos_token": None}
        if _ADDITIONAL in given and not given.get(_EXTRA):
            given[_EXTRA] = given.pop(_ADDITIONAL)
        # A config that lists the added tokens is from a `transformers` that no longer needed the other files.
        lists_tokens = "added_tokens_decoder" in given
        if not lists_tokens:
            given = _with_token_map(given, sidecars.read(SPECIAL_TOKENS_MAP, dict[str, Any]))
        self._own_roles = given.pop(_EXTRA) if isinstance(given.get(_EXTRA), dict) else {}
        self._values = {**defaults, **given}

        if lists_tokens:
            listed = _converted(given["added_tokens_decoder"], dict[int, _Token], "added_tokens_decoder")
            self.numbered = {id: token.entry() for id, token in listed.items()}
        else:
            special = {self.token(role) for role in _ROLES if role in given}
            special |= {token.content for token in self._listed(_EXTRA)}
            self.numbered = _read_added_tokens(sidecars, special) | dict(in_tokenizer_json or {})

    def option(self, name: str, default: T) -> T:
        return _converted(self._values[name], type(default), name) if self.has(name) else default

    def has(self, name: str) -> bool:
        return self._values.get(name) is not None

    def set_default(self, name: str, value: object) -> None:
        self._values.setdefault(name, value)

    def let_mask_take_space(self) -> None:
        """Unless a sidecar gives the mask its own options."""
        if isinstance(mask := self._values.get("mask_token"), str):
            self._values["mask_token"] = {"content": mask, "lstrip": True}

    def token(self, role: str) -> str:
        """The text of `bos_token` or the like, or "" if there is none."""
        return _entry(self._values[role], role).content if self.has(role) else ""

    def named_tokens(self) -> dict[str, TokenEntry]:
        """By role: the usual ones, and then a model's own, such as `image_token`."""
        own = {
            key: value
            for key, value in self._values.items()
            if key.endswith("_token") and (isinstance(value, str) or (isinstance(value, dict) and "__type" in value))
        }
        named = {role: self._values.get(role) for role in _ROLES} | own | self._own_roles
        return {role: _entry(value, role, special=True) for role, value in named.items() if value}

    def additional_tokens(self) -> list[TokenEntry]:
        """The special tokens without a role that a class gets to see, and may add to."""
        return self._listed(_ADDITIONAL)

    def extra_tokens(self, of_class: list[TokenEntry]) -> list[TokenEntry]:
        """The special tokens without a role: the config's if it lists any, or else the class's."""
        return self._listed(_EXTRA) if _EXTRA in self._values else of_class

    def tokens_to_add(self, present: Sequence[TokenEntry], extra: Sequence[TokenEntry]) -> list[TokenEntry]:
        """In the order that gives each new one its id. The ids in the sidecars decide only that order."""
        named, unchanged = self.named_tokens().values(), set(map(astuple, present))
        special = {token.content for token in named} | {token.content for token in present if token.special}
        tokens = [
            replace(token, special=True) if token.content in special else token
            for _, token in sorted(self.numbered.items())
            if astuple(token) not in unchanged
        ]
        known = {token.content for token in (*present, *tokens)}
        return tokens + [token for token in (*named, *extra) if token.content not in known]

    def _listed(self, key: str) -> list[TokenEntry]:
        listed = _converted(self._values.get(key) or [], list[object], key)
        return [_entry(value, key, special=isinstance(value, dict) and "__type" not in value) for value in listed]


def _converted(value: object, shape: type[T], key: str) -> T:
    try:
        return msgspec.convert(value, shape, str_keys=True)
    except msgspec.ValidationError as error:
        raise ArtifactError(
            f"{key} in {CONFIG} or {SPECIAL_TOKENS_MAP} is not as expected: {error}. Use the publisher's file."
        ) from None


def _entry(value: object, key: str, *, special: bool = False) -> TokenEntry:
    return TokenEntry(value) if isinstance(value, str) else _converted(value, _Token, key).entry(special=special)


def _read_added_tokens(sidecars: Sidecars, special: set[str]) -> dict[int, TokenEntry]:
    ids = sidecars.read(ADDED_TOKENS, dict[str, int])
    return {id: TokenEntry(text, text in special, normalized=text not in special) for text, id in ids.items()}


def _with_token_map(config: dict[str, Any], token_map: dict[str, Any]) -> dict[str, Any]:
    """The map wins, except that its list of extra tokens is appended to the config's."""
    merged = dict(config)
    for key, value in token_map.items():
        if key != _EXTRA and isinstance(value, dict):
            merged[key] = value | {"special": True, "__type": "AddedToken"}
        elif key == _EXTRA and isinstance(value, list) and isinstance(config.get(key), list):
            merged[key] = config[key] + value
        else:
            merged[key] = value
    return merged
