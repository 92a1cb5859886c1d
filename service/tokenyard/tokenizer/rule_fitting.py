"""Fits a tokenizer's safe gaps into the few rules that a segmenter can hold.

A sample of ordinary text says which gaps matter most. It affects only speed: every rule is safe for any text.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from importlib.resources import files
from itertools import product
from operator import and_

from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.engine.segmenter import EDGE, MAX_RULES

Gap = tuple[int, ...]  # A gap, as the kinds of the four characters around it.
SafeGaps = dict[tuple[int, int, int], int]  # By the first three kinds of a gap: a bit for each safe fourth.
Rule = list[set[int]]
Gaps = int  # A set of gaps. Each has the bit whose number is its four kinds, read as hexadecimal digits.

_KINDS = range(EDGE + 1)
_SEEDS = 3  # How many of the commonest gaps to try growing the next rule from.
_GROWING_ORDERS = ((0, 3, 1, 2), (0, 3, 2, 1))  # The outer places first, so that a rule asks little of them.


@cache
def usual_text() -> str:
    return files(__package__).joinpath("sample.txt").read_text("utf-8")


def fit_rules(safe: SafeGaps, kinds: CharTable, text: str) -> list[Rule]:
    """Greedy: each rule is the one that covers most of the safe gaps that are left."""
    rows = (~safe.get(key, -1) & 0xFFFF for key in product(_KINDS, _KINDS, _KINDS))
    unsafe = int.from_bytes(b"".join(row.to_bytes(2, "little") for row in rows), "little")
    seen = [kinds[character] for character in text]
    gaps: Counter[Gap] = Counter(zip(seen, seen[1:], seen[2:], seen[3:], strict=False))
    gaps.update((left, left, right, right) for before, left, right in safe if before == EDGE)
    wanted = [(gap, count) for gap, count in gaps.most_common() if not _cover(_only(gap)) & unsafe]
    rules: list[Rule] = []
    while wanted and len(rules) < MAX_RULES:
        grown = [_grow(seed, order, unsafe) for seed, _ in wanted[:_SEEDS] for order in _GROWING_ORDERS]
        remaining = [[(gap, count) for gap, count in wanted if not _accepts(rule, gap)] for rule in grown]
        rule, wanted = min(zip(grown, remaining, strict=True), key=lambda pair: sum(count for _, count in pair[1]))
        rules.append(rule)
    return rules


def _only(gap: Gap) -> Rule:
    return [{kind} for kind in gap]


def _accepts(rule: Rule, gap: Gap) -> bool:
    return gap[1] in rule[1] and gap[2] in rule[2] and gap[0] in rule[0] and gap[3] in rule[3]


def _grow(seed: Gap, order: Sequence[int], unsafe: Gaps) -> Rule:
    """Widens a rule for one gap, a place at a time, as far as is safe."""
    rule = _only(seed)
    for place in order:
        rule[place] = set(_KINDS)
        at_risk = _cover(rule) & unsafe
        rule[place] = {kind for kind in _KINDS if not at_risk & _having(place, frozenset([kind]))}
    return rule


def _cover(rule: Rule) -> Gaps:
    return reduce(and_, (_having(place, frozenset(kinds)) for place, kinds in enumerate(rule)))


@lru_cache(256)
def _having(place: int, kinds: frozenset[int]) -> Gaps:
    """The gaps with one of these kinds at this place."""
    run = 16 ** (3 - place)
    return int("".join("01"[kind in kinds] * run for kind in reversed(_KINDS)) * 16**place, 2)
