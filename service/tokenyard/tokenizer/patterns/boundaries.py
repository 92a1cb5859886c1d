"""Works out from automata where a text can be divided without changing how it is split.

A gap is known by the kinds of the four characters around it: `before`, `left` | `right`, `after`. It is safe if,
whatever else the text holds, the two sides split apart as they do together, and a word ends there.

For one pattern, take every attempt at a match that could be under way at the gap. The sides are independent if none
of them can match past the gap, and each matches up to it just when it would if the text ended there. In a chain, the
sides must be independent for each pattern, up to one that is sure to cut at the gap.

Every doubt counts against a gap. The answers for all the kinds of `after` are worked out at once, a bit each.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import product
from operator import and_

from tokenyard import spec
from tokenyard.kernel.engine.segmenter import EDGE
from tokenyard.kernel.stages.automaton import AutomatonMatcher
from tokenyard.kernel.stages.splitters import Split
from tokenyard.tokenizer.patterns.automaton import DEAD, Automaton
from tokenyard.tokenizer.rule_fitting import SafeGaps

Mask = int  # A set of kinds.
ALL: Mask = (2 << EDGE) - 1

# For each behavior, whether a stretch joins the next, by whether each of the two is a match.
_JOINED = {
    "Isolated": [],
    "Removed": [],
    "MergedWithPrevious": [(False, True)],
    "MergedWithNext": [(True, False)],
    "Contiguous": [(True, True), (False, False)],
}


@dataclass(frozen=True)
class PatternSplit:
    automaton: Automaton
    behavior: spec.Behavior = "Isolated"
    invert: bool = False
    knows_text_end: bool = False  # Its matcher tells the end of the text from the end of a segment.

    @property
    def can_be_analysed(self) -> bool:
        """An empty match only adds a cut, unless the behavior joins it to its neighbours."""
        return not (self.automaton.matches_empty and _JOINED[self.behavior])

    def stage(self) -> Split:
        return Split(AutomatonMatcher(self.automaton, self.knows_text_end), self.behavior, self.invert)


def safe_gaps(chain: Sequence[PatternSplit], kinds: Sequence[Sequence[str]]) -> SafeGaps:
    """For each kind, `kinds` has one character of each of its classes."""
    real = range(len(kinds))
    safe = dict.fromkeys(product([*real, EDGE], real, real), 0)
    for split in reversed(chain):
        analysis, later = _Analysis(split, kinds), safe.copy()
        for before, left, right in safe:
            # If this pattern cuts beside the gap, the later ones see an edge there.
            rest = later[before, left, right]
            if before != EDGE and analysis.may_cut(before) >> left & 1:
                rest &= later[EDGE, left, right]
            if not rest >> EDGE:
                rest &= ~analysis.may_cut(right)
            independent, cut = analysis.at_gap(*analysis.attempts(before, left), left, right)
            safe[before, left, right] = independent & (cut | rest)
    return safe


def _every(masks: Iterable[Mask]) -> Mask:
    return reduce(and_, masks, ALL)


def _sure_to_match(automaton: Automaton) -> set[int]:
    """The states from which a match follows whatever the text is: those with no way to die without passing one."""
    sources = defaultdict(set)
    for state, row in enumerate(zip(automaton.targets, automaton.accepts, strict=True)):
        for target, accepts in zip(*row, strict=True):
            if not accepts:
                sources[target].add(state)
    sure, doubtful = set(range(len(automaton.targets))), [DEAD]
    while doubtful:
        found = sources[doubtful.pop()] & sure
        sure -= found
        doubtful += found
    return sure


class _Analysis:
    def __init__(self, split: PatternSplit, kinds: Sequence[Sequence[str]]) -> None:
        automaton = split.automaton
        self._starts, self._targets, self._accepts = automaton.starts, automaton.targets, automaton.accepts
        self._columns = {kind: {automaton.classes[each] for each in members} for kind, members in enumerate(kinds)}
        self._columns[EDGE] = {automaton.text_edge}
        self._first_state = automaton.starts[automaton.text_edge]
        self._sure = _sure_to_match(automaton)
        self._ending = automaton.segment_edge if split.knows_text_end else automaton.text_edge
        # Whether the characters on each side of a gap are matched, for each case in which a word may span the gap.
        self._uncut = {(left != split.invert, right != split.invert) for left, right in _JOINED[split.behavior]}
        if not (split.behavior == "Removed" and split.invert):
            self._uncut.add((False, False))
        self._ends_match, self._matches_later = cache(self._find_ends_match), cache(self._find_matches_later)
        self._fails, self._after = cache(self._find_fails), cache(self._find_after)
        self._state_at_gap = cache(self._find_state_at_gap)
        self.may_cut, self.attempts, self.at_gap = cache(self._may_cut), cache(self._attempts), cache(self._at_gap)

    def _kinds_where(self, holds: Callable[[int], bool]) -> Mask:
        return sum(all(map(holds, columns)) << kind for kind, columns in self._columns.items())

    def _find_fails(self, state: int) -> Mask:
        """The next kinds with which the state is sure to match nothing more."""
        return self._kinds_where(lambda column: not (self._accepts[state][column] or self._targets[state][column]))

    def _find_matches_later(self, state: int) -> Mask:
        """The next kinds with which the state is sure to match, here or further on."""
        accepts, targets = self._accepts[state], self._targets[state]
        return self._kinds_where(lambda column: accepts[column] or targets[column] in self._sure)

    def _find_ends_match(self, state: int) -> Mask:
        """The next kinds before which the state's match may end."""
        accepts, targets = self._accepts[state], self._targets[state]
        return ~self._kinds_where(lambda column: not accepts[column] or targets[column] in self._sure)

    def _step(self, states: Iterable[int], kind: int) -> frozenset[int]:
        return frozenset(self._targets[state][column] for state in states for column in self._columns[kind])

    def _find_after(self, kind: int) -> frozenset[int]:
        return self._step(range(len(self._targets)), kind)

    def _may_end(self, kind: int) -> Mask:
        """The kinds before which a match may end, after this one."""
        return ~_every(~self._ends_match(state) for state in self._after(kind))

    def _may_start(self, kind: int) -> Mask:
        """The kinds at which an attempt may start after this one: a match has just ended, or an attempt has failed."""
        unmatched = ~_every(map(self._matches_later, self._step(set(self._starts), kind)))
        return unmatched | self._may_end(kind)

    def _may_cut(self, kind: int) -> Mask:
        """The kinds before which a match may start or end, after this one."""
        can_match = ~_every(map(self._fails, set(self._starts)))
        return self._may_end(kind) | (self._may_start(kind) & can_match)

    def _attempts(self, before: int, left: int) -> tuple[frozenset[int], frozenset[int]]:
        """The states of the attempts that may reach the gap, and of those among them that start at `left`."""
        fresh: frozenset[int] = frozenset()
        if before == EDGE or self._may_start(before) >> left & 1:
            fresh = self._step({self._starts[column] for column in self._columns[before]}, left)
        return self._step(self._after(before), left) | fresh, fresh

    def _find_state_at_gap(self, state: int, column: int) -> tuple[Mask, Mask]:
        """The kinds of `after` with which an attempt stops by the gap, and with which it runs on as a new one would."""
        target, at_end = self._targets[state][column], self._accepts[state][self._ending]
        stops = self._fails(target) if self._accepts[state][column] == at_end else 0
        runs_on = at_end and target == self._targets[self._first_state][column]
        return stops, self._matches_later(target) if runs_on else 0

    def _at_gap(self, states: frozenset[int], fresh: frozenset[int], left: int, right: int) -> tuple[Mask, Mask]:
        """The kinds of `after` with which the sides are independent, and with which this pattern also cuts there."""
        starts = {self._first_state, *(self._starts[column] for column in self._columns[left])}
        if any(len({self._targets[start][column] for start in starts}) > 1 for column in self._columns[right]):
            return 0, 0  # The pattern looks behind, and would miss `left`.
        outcomes = [self._state_at_gap(*pair) for pair in product(states - {DEAD}, self._columns[right])]
        cut = _every(stops for stops, _ in outcomes)
        may_be_matched = {
            True: any(self._accepts[state][self._ending] for state in states),
            False: not all(self._accepts[state][self._ending] for state in fresh),
        }
        right_states = self._step([self._first_state], right)
        for left_matched, right_matched in self._uncut:
            if may_be_matched[left_matched]:
                cut &= _every(map(self._fails if right_matched else self._matches_later, right_states))
        return _every(stops | runs_on for stops, runs_on in outcomes), cut
