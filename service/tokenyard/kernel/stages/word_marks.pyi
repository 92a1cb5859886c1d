from enum import IntFlag
from typing import Self, final

from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.stages.text import Stage

class Trait(IntFlag):
    LETTER = 1
    WHITE = 2
    DIGIT = 3
    PUNCTUATION = 4
    SYMBOL = 5
    NUMERAL = 6
    GROUP = 7
    SELECTOR = 8
    EDGE = 16
    NUMBER_EDGE = 32
    DECIMAL = 64
    OTHER_NUMBER = 128
    CAPITAL = 256
    NO_ALL_CAPS = 512
    NO_CASE_MARK = 1024
    ACCENT = 2048

@final
class WordMarks(Stage):
    def __new__(
        cls,
        normalizer: Stage,
        traits: CharTable,
        lowercase: CharTable,
        min_all_caps: int,
        frame_opens_word: bool,
    ) -> Self: ...
