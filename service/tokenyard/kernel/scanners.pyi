from enum import IntEnum

from tokenyard.kernel.chars import CharTable
from tokenyard.kernel.finders import Finder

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

class Shape(IntEnum):
    R50K = 0
    CL100K = 1
    O200K = 2

class Scanner(Finder):
    def __init__(
        self, kinds: CharTable, shape: Shape, max_digits: int, contractions: bool, whole_trailing_space: bool
    ) -> None: ...
