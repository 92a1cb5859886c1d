"""An image's tokens from its size in pixels, by the rules in OpenAI's guide "Images and vision"."""

import binascii
import io
import math
import re
from fractions import Fraction

import imagesize  # type: ignore[import-untyped]
from msgspec import Struct

from tokenyard.chat.messages import Image

ASSUMED_SIZE = (1024, 1024)
_DATA_URL = re.compile(r"data:[^,]{0,200};base64,")
_SIGNATURES = (b"\x89PNG", b"\xff\xd8", b"GIF8", b"RIFF")  # The formats that OpenAI takes; the last is WebP.
_TILE, _PATCH = 512, 32


class Tiles(Struct, frozen=True):
    base: int
    tile: int

    def tokens(self, width: int, height: int, detail: str) -> int:
        if detail == "low":
            return self.base
        width, height = _shrink(width, height, 2048, max(width, height))
        width, height = _shrink(width, height, 768, min(width, height))
        return self.base + self.tile * _cover(width, height, _TILE)


class Sizing(Struct, frozen=True):
    longest_side: int
    patches: int


class Patches(Struct, frozen=True):
    percent: int
    """Tokens for a hundred patches."""
    auto: Sizing
    by_detail: dict[str, Sizing] = {}

    def tokens(self, width: int, height: int, detail: str) -> int:
        sizing = self.by_detail.get(detail, self.auto)
        width, height = _shrink(width, height, sizing.longest_side, max(width, height))
        patches = _cover(width, height, _PATCH)
        if patches > sizing.patches:
            # Shrink to the budget's area, then on until one side is a whole number of patches.
            across = max(1, math.isqrt(sizing.patches * width // height))
            down = max(1, math.isqrt(sizing.patches * height // width))
            scale = _PATCH * min(Fraction(across, width), Fraction(down, height))
            patches = min(sizing.patches, _cover(int(width * scale) or 1, int(height * scale) or 1, _PATCH))
        return math.ceil(Fraction(patches * self.percent, 100))


_LOW, _HIGH, _WIDE = Sizing(512, 256), Sizing(2048, 2500), Sizing(2048, 6144)
_ORIGINAL, _WHOLE, _SMALL = Sizing(6000, 10_000), Sizing(65_535, 30_000), Sizing(2048, 1536)
DEFAULT_RULE = Tiles(85, 170)
# The first pattern that matches the start of a model's family gives its rule.
_RULES: dict[str, Tiles | Patches] = {
    r"gpt-4o-mini": Tiles(2833, 5667),
    r"gpt-4\.1-mini": Patches(162, _WIDE),
    r"gpt-4\.1-nano": Patches(246, _SMALL),
    r"(chat)?gpt-4": DEFAULT_RULE,
    r"gpt-5-mini": Patches(120, _SMALL),
    r"gpt-5-nano": Patches(150, _SMALL),
    r"gpt-5\.2": Patches(120, _WIDE),
    r"gpt-5\.4": Patches(120, _HIGH, {"low": _WIDE, "original": _ORIGINAL}),
    r"gpt-5\.5": Patches(120, _ORIGINAL, {"low": _LOW, "high": _HIGH}),
    r"gpt-5\.6": Patches(120, _WHOLE, {"low": _LOW, "high": _HIGH}),
    r"gpt-5(\.1|-|$)": Tiles(70, 140),
    r"gpt-6-astra": Patches(120, _WHOLE, {"low": _LOW, "high": Sizing(65_535, 2500)}),
    r"o4-mini": Patches(172, _SMALL),
    r"o[13]": Tiles(75, 150),
}


def image_rule(family: str) -> Tiles | Patches | None:
    return next((rule for pattern, rule in _RULES.items() if re.match(pattern, family)), None)


def image_size(image: Image) -> tuple[int, int] | None:
    if image.width and image.height:
        return image.width, image.height
    header = _DATA_URL.match(image.url)
    try:
        data = binascii.a2b_base64(image.url[header.end() :] + "==") if header else b""
    except ValueError:
        return None
    if not data.startswith(_SIGNATURES):
        return None
    # Always a stream: given a string, imagesize would open a file or fetch a URL.
    width, height = imagesize.get(io.BytesIO(data))
    return (width, height) if width > 0 and height > 0 else None


def _shrink(width: int, height: int, limit: int, side: int) -> tuple[int, int]:
    """The size once `side` is at most `limit`."""
    if side <= limit:
        return width, height
    return max(1, width * limit // side), max(1, height * limit // side)


def _cover(width: int, height: int, square: int) -> int:
    return math.ceil(width / square) * math.ceil(height / square)
