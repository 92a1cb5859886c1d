"""`sanitize_control_tokens`: control tokens that a caller typed are encoded as text, as transformers does it.

They are fenced with two private characters before the template runs, which tells them from the template's own.
"""

import re
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from tokenyard.chat.templates.template import Template
from tokenyard.errors import ChatTemplateError
from tokenyard.formats import read_spec
from tokenyard.spec import Wrapping
from tokenyard.store import Loaded
from tokenyard.tokenizer import Tokenizer

_OPEN, _CLOSE = "\U000f0000", "\U000f0001"


class Sanitizer:
    def __init__(self, loaded: Loaded) -> None:
        assert loaded.chat_template is not None
        spec = read_spec(loaded.version.read_source())
        self._ref, self._tokenizer, self._listed = loaded.ref, loaded.tokenizer, loaded.chat_template.control_tokens
        self._added = {token.content: token for token in spec.added_tokens}
        # "text" would do for the special tokens, but other added tokens are always parsed.
        plain = Tokenizer(replace(spec, added_tokens=(), wrapping=Wrapping()), cache_mb=0)
        self._as_text = {content: _continuation(plain, content) for content in self._added}
        self._fences = re.compile(f"{_OPEN}({_any_of(self._added)}){_CLOSE}|[{_OPEN}{_CLOSE}]")
        self._control_tokens: WeakKeyDictionary[Template, re.Pattern[str]] = WeakKeyDictionary()

    def fenced(self, value: Any, template: Template) -> Any:
        """A copy of some JSON, with each control token in its values fenced."""
        if template not in self._control_tokens:
            found = (content for content in self._added if self._is_control(content, template))
            self._control_tokens[template] = re.compile(_any_of(found))
        return _fenced(value, self._control_tokens[template])

    def encode(self, prompt: str) -> list[int]:
        first, *pieces = self._fences.split(prompt)
        ids = _ids(self._tokenizer, first)
        for token, text in zip(pieces[::2], pieces[1::2], strict=True):
            if token:  # Otherwise the template has parted a fence from its token.
                if self._added[token].id in self._as_text[token]:
                    raise ChatTemplateError(f"{self._ref} cannot encode {token!r} as text. Remove it from the request.")
                ids += self._as_text[token]
            if text:
                ids += _continuation(self._tokenizer, text)
        return ids

    def _is_control(self, content: str, template: Template) -> bool:
        if self._added[content].special:
            return True
        if self._listed is not None:
            return content in self._listed
        return content in template.literals and not content.isspace()


_sanitizers: WeakKeyDictionary[Loaded, Sanitizer] = WeakKeyDictionary()


def sanitizer_for(loaded: Loaded) -> Sanitizer | None:
    if not (loaded.chat_template and loaded.chat_template.sanitize_control_tokens):
        return None
    if loaded not in _sanitizers:
        _sanitizers[loaded] = Sanitizer(loaded)
    return _sanitizers[loaded]


def has_fences(prompt: str) -> bool:
    return _OPEN in prompt or _CLOSE in prompt


def _fenced(value: Any, control_tokens: re.Pattern[str]) -> Any:
    match value:
        case str():
            return control_tokens.sub(rf"{_OPEN}\g<0>{_CLOSE}", value.replace(_OPEN, "").replace(_CLOSE, ""))
        case dict():
            return {key: _fenced(each, control_tokens) for key, each in value.items()}
        case list():
            return [_fenced(each, control_tokens) for each in value]
    return value


def _any_of(tokens: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(tokens, key=len, reverse=True))) or "(?!)"


def _continuation(tokenizer: Tokenizer, text: str) -> list[int]:
    """The ids of a text that is not the prompt's start, where some tokenizers would put a space."""
    newline, ids = _ids(tokenizer, "\n"), _ids(tokenizer, f"\n{text}")
    return ids[len(newline) :] if ids[: len(newline)] == newline else _ids(tokenizer, text)


def _ids(tokenizer: Tokenizer, text: str) -> list[int]:
    return tokenizer.encode(text, add_special_tokens=False, special_tokens="parse").ids
