r"""Builds a deterministic automaton that finds the match which a backtracking library would.

A state is the list of places in the program that the text so far can have led to, in the order in which a backtracker
would try them. When one of them reaches the end of the pattern, those after it are dropped, as they could never win.
So the last match that the automaton passes before it dies is the right one.

Whether a match ends at some point is decided on reading the character after it. That is how `(?!\S)` costs nothing.
"""

from dataclasses import dataclass

from tokenyard.kernel.core.chars import CharTable
from tokenyard.tokenizer import unicode
from tokenyard.tokenizer.patterns.program import MATCH, Program
from tokenyard.tokenizer.patterns.sets import CharSet, partition
from tokenyard.tokenizer.patterns.syntax import TEXT_END, Char, Look, Node, NotCompilableError, may_be_empty

MAX_CLASSES = 250
MAX_STATES = 4096
MAX_WORK = 600_000  # Instructions visited and transitions made, which bounds the time to build or to give up.
DEAD = 0

Threads = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Automaton:
    """Its tables have a column for each class of character, then one for the edge of the text, then one for the edge
    of a segment that more text follows. Those two differ only in that `\\z` needs the first."""

    sets: list[CharSet]  # The sets of characters that the pattern names.
    classes: CharTable
    starts: list[int]  # By the column of what precedes a match: the state to start in.
    targets: list[list[int]]  # By state and column: the next state.
    accepts: list[list[bool]]  # By state and column: whether a match ends just before this character.
    matches_empty: bool

    @property
    def text_edge(self) -> int:
        return len(self.starts) - 2

    @property
    def segment_edge(self) -> int:
        return len(self.starts) - 1


def build(tree: Node) -> Automaton:
    builder = _Builder(Program(tree))
    starts = [builder.state((builder.program.start,), column) for column in builder.columns]
    rows = [builder.row(*state) for state in builder.states]  # The list grows as its states lead to new ones.
    classes = unicode.layered(*((ranges, number) for number, ranges in enumerate(builder.classes.values()) if number))
    targets, accepts = [row[0] for row in rows], [row[1] for row in rows]
    return Automaton(builder.sets, classes, starts, targets, accepts, may_be_empty(tree))


class _Builder:
    def __init__(self, program: Program) -> None:
        self.program, self._work = program, 0
        tests = {id(test): test for test, _ in program.instructions if test}  # Hashing a large set is slow.
        self.sets = list(dict.fromkeys(test.members for test in tests.values()))
        self.classes = partition(self.sets)
        if len(self.classes) > MAX_CLASSES:
            raise NotCompilableError("it tells too many classes of character apart")
        self.columns = range(len(self.classes) + 2)
        passing = {key: self._columns_passing(test) for key, test in tests.items()}
        self._passing = [passing.get(id(test), frozenset()) for test, _ in program.instructions]
        looks = [(passing[key], test.behind) for key, test in tests.items() if isinstance(test, Look)]
        self._like_ahead = self._first_alike([columns for columns, behind in looks if not behind])
        self._like_behind = self._first_alike([columns for columns, behind in looks if behind])
        self.states: list[tuple[Threads, int]] = [((), 0)]  # The threads, and the column of the previous character.
        self._numbers: dict[tuple[Threads, int], int] = {}

    def _columns_passing(self, test: Char | Look) -> frozenset[int]:
        bit, at_edge = 1 << self.sets.index(test.members), isinstance(test, Look) and test.at_edge
        passes = [*(key & bit for key in self.classes), at_edge, at_edge and test != TEXT_END]
        return frozenset(column for column in self.columns if passes[column])

    def _first_alike(self, tests: list[frozenset[int]]) -> list[int]:
        """For each column, the first that these tests cannot tell from it."""
        results = [[column in test for test in tests] for column in self.columns]
        return [results.index(result) for result in results]

    def state(self, threads: Threads, previous: int) -> int:
        if not threads:
            return DEAD
        state = threads, self._like_behind[previous]
        if state not in self._numbers:
            self._numbers[state] = len(self.states)
            self.states.append(state)
        return self._numbers[state]

    def row(self, threads: Threads, previous: int) -> tuple[list[int], list[bool]]:
        if len(self.states) > MAX_STATES or self._work > MAX_WORK:
            raise NotCompilableError("its automaton would be too large")
        followed = {column: self._follow(threads, previous, column) for column in set(self._like_ahead)}
        targets, accepts = [], []
        for column in self.columns:
            waiting, accepted = followed[self._like_ahead[column]]
            moved = dict.fromkeys([then for passing, then in waiting if column in passing])
            targets.append(self.state(tuple(moved), column))
            accepts.append(accepted)
            self._work += 1 + len(waiting)
        return targets, accepts

    def _follow(self, threads: Threads, previous: int, ahead: int) -> tuple[list[tuple[frozenset[int], int]], bool]:
        """Runs the threads until each needs a character. Gives what each needs and where it goes then, and whether
        one has matched."""
        waiting, seen, stack = [], set(), list(reversed(threads))
        while stack and (at := stack.pop()) != MATCH:
            if at in seen:
                continue
            seen.add(at)
            test, then = self.program.instructions[at]
            if isinstance(test, Char):
                waiting.append((self._passing[at], then[0]))
            elif test is None or (previous if test.behind else ahead) in self._passing[at]:
                stack += reversed(then)
        self._work += len(seen)
        return waiting, bool(threads) and at == MATCH
