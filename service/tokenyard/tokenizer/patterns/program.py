"""A syntax tree as a list of instructions, by Thompson's construction. It is a nondeterministic automaton."""

from typing import NamedTuple, assert_never

from tokenyard.tokenizer.patterns.syntax import (
    Char,
    Choice,
    Look,
    Node,
    NotCompilableError,
    Repeat,
    Series,
    may_be_empty,
)

MAX_INSTRUCTIONS = 10_000
MATCH = 0  # The instruction that ends a match.


class Instruction(NamedTuple):
    test: Char | Look | None
    then: tuple[int, ...]  # Where to go if the test passes, the preferred way first.


class Program:
    def __init__(self, tree: Node) -> None:
        self.instructions = [Instruction(None, ())]
        self.start = self._compile(tree, MATCH)

    def _add(self, test: Char | Look | None, *then: int) -> int:
        if len(self.instructions) == MAX_INSTRUCTIONS:
            raise NotCompilableError("its automaton would be too large")
        self.instructions.append(Instruction(test, then))
        return len(self.instructions) - 1

    def _compile(self, node: Node, then: int) -> int:
        """Returns the first of the instructions that match the node and go on to `then`."""
        match node:
            case Char() | Look():
                return self._add(node, then)
            case Series():
                for part in reversed(node.parts):
                    then = self._compile(part, then)
                return then
            case Choice():
                return self._add(None, *(self._compile(option, then) for option in node.options))
            case Repeat():
                return self._repeat(node, then)
            case _:
                assert_never(node)

    def _repeat(self, node: Repeat, done: int) -> int:
        if node.most != 1 and may_be_empty(node.body):  # Each library has its own way to leave such a loop.
            raise NotCompilableError("it repeats something that may be empty")

        def again_or_done(again: int) -> tuple[int, int]:
            return (done, again) if node.lazy else (again, done)

        first, required = done, node.least
        if node.most is None:
            loop = self._add(None)
            body = self._compile(node.body, loop)
            self.instructions[loop] = Instruction(None, again_or_done(body))
            first, required = (body, required - 1) if required else (loop, 0)
        else:
            for _ in range(node.most - node.least):
                first = self._add(None, *again_or_done(self._compile(node.body, first)))
        for _ in range(required):
            first = self._add(None, self._compile(node.body, first))
        return first
