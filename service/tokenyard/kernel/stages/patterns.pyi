from enum import IntEnum
from typing import Self, final

from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.stages.matchers import Matcher

class Kind(IntEnum):
    SYMBOL = 0
    APOSTROPHE = 1
    SLASH = 2
    UPPER = 3
    LOWER = 4
    UNCASED = 5
    MARK = 6
    DIGIT = 7
    SPACE = 8
    NEWLINE = 9
    BLANK = 10
    SPARE = 11
    EDGE = 12

class PatternFamily(IntEnum):
    R50K = 0
    CL100K = 1
    O200K = 2

@final
class PatternMatcher(Matcher):
    def __new__(
        cls, kinds: CharTable, family: PatternFamily, max_digits: int, contractions: bool, whole_trailing_space: bool
    ) -> Self: ...
