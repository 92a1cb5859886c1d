"""Makes the segmenter for a chain of patterns: groups their classes into kinds, and fits rules to the safe gaps."""

from collections import Counter, defaultdict
from functools import lru_cache

from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.engine.segmenter import EDGE, Segmenter
from tokenyard.kernel.stages.text import Stages
from tokenyard.tokenizer import unicode
from tokenyard.tokenizer.patterns.boundaries import PatternSplit, safe_gaps
from tokenyard.tokenizer.patterns.sets import CharSet, partition
from tokenyard.tokenizer.rule_fitting import fit_rules, usual_text

_ENOUGH_SEGMENTS = 0.8  # As a share of the words.


@lru_cache(32)
def derive_segmenter(chain: tuple[PatternSplit, ...]) -> Segmenter | None:
    """None if the rules would miss so many words' ends that it is faster to run the patterns on the whole text."""
    table, kinds = _choose_kinds([members for split in chain for members in split.automaton.sets])
    special_endings = [kind for kind, members in enumerate(kinds) if _ending_matters(chain[0], members)]
    segmenter = Segmenter(table, fit_rules(safe_gaps(chain, kinds), table, usual_text()), special_endings)
    words = Stages([split.stage() for split in chain]).parts(usual_text())
    return segmenter if len(segmenter.segments(usual_text())) >= _ENOUGH_SEGMENTS * len(words) else None


def _ending_matters(split: PatternSplit, last_characters: list[str]) -> bool:
    automaton = split.automaton
    states = {row[automaton.classes[character]] for row in automaton.targets for character in last_characters}
    rows = (automaton.accepts[state] for state in states)
    return split.knows_text_end and any(row[automaton.text_edge] != row[automaton.segment_edge] for row in rows)


def _choose_kinds(sets: list[CharSet]) -> tuple[CharTable, list[list[str]]]:
    """Groups the classes into kinds. Gives each character's kind, and for each kind a character of each class."""
    classes, counts = partition(sets), Counter(usual_text())
    heeded = 0
    for index in sorted(range(len(sets)), key=lambda index: -_importance(sets[index], counts)):
        if _importance(sets[index], counts) >= 0 and len({key & (heeded | 1 << index) for key in classes}) <= EDGE:
            heeded |= 1 << index
    grouped = defaultdict(list)
    for key, ranges in classes.items():
        grouped[key & heeded].append(ranges)
    groups = list(grouped.values())
    table = unicode.layered(*((ranges, kind) for kind, group in enumerate(groups) for ranges in group if kind))
    return table, [[chr(ranges[0][0]) for ranges in group] for group in groups]


def _importance(members: CharSet, counts: Counter[str]) -> int:
    """Negative for a single letter, such as the s of `'s`, which seldom decides where a word ends."""
    if 0 < len(members) <= 4 and chr(members.edges[0]).isalpha():
        return -1
    inside = sum(count for character, count in counts.items() if character in members)
    return min(inside, len(usual_text()) - inside)
