"""What we know of one model."""

import re

from msgspec import Struct

from tokenyard.pricing.prices import Price

# The encodings that OpenAI names for its models in tiktoken. A model that it does not name is not guessed at.
_ENCODINGS = {
    "o200k_base": re.compile(r"(gpt-(4o|4\.1|4\.5|5|oss)|chatgpt-4o|o1|o3|o4-mini)([-.:].*)?"),
    "cl100k_base": re.compile(r"gpt-(4|3\.5)(-.*)?|(davinci|babbage)-002|text-embedding-(3|ada)-.*"),
    "p50k_base": re.compile(r"text-davinci-00[23]"),
    "r50k_base": re.compile(r"ada|babbage|curie|davinci"),
}
_SNAPSHOT = re.compile(
    r"(-preview|-exp)?([-@](\d{4}-\d\d-\d\d|20\d{6}|\d\d-(20)?\d\d|(?!20)\d{4}|00\d|latest))?(-v\d(:\d)?)?$"
)


class Model(Struct, frozen=True, kw_only=True):
    name: str
    """As the price list or `tokenyard.toml` spells it."""
    family: str = ""
    """The name without its provider, snapshot or fine-tuning. It decides how chats and images are counted."""
    tokenizer: str | None = None
    price: Price | None = None
    context_window: int | None = None

    def fits(self, tokens: int) -> bool | None:
        return None if self.context_window is None else tokens <= self.context_window


def published_tokenizer(family: str) -> str | None:
    return next((encoding for encoding, families in _ENCODINGS.items() if families.fullmatch(family)), None)


def without_snapshot(name: str) -> str:
    return _SNAPSHOT.sub("", name)


def is_variant(name: str) -> bool:
    """Whether a name picks one dated snapshot or one fine-tuning, rather than a model as a whole."""
    return name.count(":") > 1 or (without_snapshot(name) != name and name[-1].isdigit())
