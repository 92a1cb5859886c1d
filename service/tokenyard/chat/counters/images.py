"""An image's tokens from its size in pixels, by the rule in each provider's guide to images."""

import math
from bisect import bisect_right
from fractions import Fraction
from typing import Protocol

from msgspec import Struct

from tokenyard.chat.conversation import Image
from tokenyard.chat.counters.families import Families
from tokenyard.chat.tally import Tally

_TILE, _PATCH = 512, 32
_MAX_PATCHES = 30_000
_CLAUDE_PATCH, _CLAUDE_FRAME = 28, 3
_GEMINI_CROP = 258


class ImageRule(Protocol):
    def tokens(self, width: int, height: int, detail: str) -> int: ...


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
    patches: float = math.inf


class Patches(Struct, frozen=True):
    percent: int
    """Tokens for a hundred patches."""
    auto: Sizing
    by_detail: dict[str, Sizing] = {}

    def tokens(self, width: int, height: int, detail: str) -> int:
        return math.ceil(Fraction(self.patches(width, height, detail) * self.percent, 100))

    def patches(self, width: int, height: int, detail: str) -> int:
        sizing = self.by_detail.get(detail, self.auto)
        width, height = _shrink(width, height, sizing.longest_side, max(width, height))
        patches = _cover(width, height, _PATCH)
        if patches <= sizing.patches:
            return patches
        # Shrink to the budget's area, then on until one side is a whole number of patches.
        budget = int(sizing.patches)
        across, down = max(1, math.isqrt(budget * width // height)), max(1, math.isqrt(budget * height // width))
        scale = _PATCH * min(Fraction(across, width), Fraction(down, height))
        return min(budget, _cover(int(width * scale) or 1, int(height * scale) or 1, _PATCH))


class ClaudePatches(Struct, frozen=True):
    longest_side: int
    patches: int

    def tokens(self, width: int, height: int, detail: str) -> int:
        long, short = max(width, height), min(width, height)

        def patches(side: int) -> int:
            return _cover(side, max(1, round(short * side / long)), _CLAUDE_PATCH)

        # The largest size, in the image's own proportions, that is within both limits.
        sides = range(1, min(long, self.longest_side) + 1)
        return _CLAUDE_FRAME + patches(bisect_right(sides, self.patches, key=patches))


class GeminiCrops:
    """The whole image, and for any but a small one, squares of two thirds of its shorter side."""

    def tokens(self, width: int, height: int, detail: str) -> int:
        if max(width, height) <= 384:
            return _GEMINI_CROP
        return _GEMINI_CROP * (1 + _cover(width, height, min(768, max(256, min(width, height) * 2 // 3))))


class GeminiFlat:
    def tokens(self, width: int, height: int, detail: str) -> int:
        if detail == "high":
            return GeminiCrops().tokens(width, height, detail)
        return 66 if detail == "low" else _GEMINI_CROP


class GeminiGrid:
    """The largest grid, in the image's own proportions, that the resolution's budget allows."""

    def tokens(self, width: int, height: int, detail: str) -> int:
        budget = {"low": 280, "medium": 560, "ultra_high": 2240}.get(detail, 1120)
        across, down = max(1, math.isqrt(budget * width // height)), max(1, math.isqrt(budget * height // width))
        return min(budget, across * down)


CLAUDE_STANDARD, CLAUDE_HIGH_RESOLUTION = ClaudePatches(1568, 1568), ClaudePatches(2576, 4784)
_LOW, _HIGH, _WIDE = Sizing(512, 256), Sizing(2048, 2500), Sizing(2048, 6144)
_ORIGINAL, _WHOLE, _SMALL = Sizing(6000, 10_000), Sizing(65_535), Sizing(2048, 1536)
OPENAI_RULES = Families[Tiles | Patches](
    {
        **dict.fromkeys(("gpt-4", "gpt-4.1", "gpt-4.5"), Tiles(85, 170)),
        "gpt-4o-mini": Tiles(2833, 5667),
        "gpt-4.1-mini": Patches(162, _WIDE),
        "gpt-4.1-nano": Patches(246, _SMALL),
        **dict.fromkeys(("gpt-5", "gpt-5.1"), Tiles(70, 140)),
        "gpt-5-mini": Patches(120, _SMALL),
        "gpt-5-nano": Patches(150, _SMALL),
        "gpt-5.2": Patches(120, _WIDE),
        "gpt-5.4": Patches(120, _HIGH, {"low": _WIDE, "original": _ORIGINAL}),
        "gpt-5.5": Patches(120, _ORIGINAL, {"low": _LOW, "high": _HIGH}),
        "gpt-5.6": Patches(120, _WHOLE, {"low": _LOW, "high": _HIGH}),
        "gpt-6-astra": Patches(120, _WHOLE, {"low": _LOW, "high": Sizing(65_535, 2500)}),
        **dict.fromkeys(("o1", "o3"), Tiles(75, 150)),
        "o4-mini": Patches(172, _SMALL),
    }
)


def add_image(image: Image, rule: ImageRule, tally: Tally) -> int:
    """The image's tokens. One of unknown size goes to `uncounted`."""
    if image.size is None:
        tally.uncounted.append(image.path)
        return 0
    if image.is_size_assumed:
        tally.doubt(
            f"Images of unknown size count as {image.size[0]}x{image.size[1]}: "
            "send a data URL, or give `width` and `height` beside `url`.",
            is_measured=False,
        )
        tally.uncounted.append(image.path)
    return rule.tokens(*image.size, image.detail)


def add_openai_image(image: Image, family: str, tally: Tally) -> int:
    rule, relative = OPENAI_RULES.find(family)
    if relative:
        tally.doubt(f"OpenAI gives no rule for images on {family}, so {relative}'s is used.", is_measured=False)
    if isinstance(rule, Tiles) and image.detail == "low":
        return rule.base
    if isinstance(rule, Patches) and image.size and rule.patches(*image.size, image.detail) > _MAX_PATCHES:
        tally.is_refused = True
        tally.doubt(f'OpenAI refuses an image of over {_MAX_PATCHES:,} patches. Shrink it, or set `detail` to "high".')
    return add_image(image, rule, tally)


def _shrink(width: int, height: int, limit: int, side: int) -> tuple[int, int]:
    """The size once `side` is at most `limit`."""
    if side <= limit:
        return width, height
    return max(1, width * limit // side), max(1, height * limit // side)


def _cover(width: int, height: int, square: int) -> int:
    return math.ceil(width / square) * math.ceil(height / square)
