from typing import Self, final

from tokenyard.kernel.stages.matchers import Matcher
from tokenyard.tokenizer.patterns.automaton import Automaton

@final
class AutomatonMatcher(Matcher):
    def __new__(cls, automaton: Automaton, knows_text_end: bool = False) -> Self: ...
