"""The split patterns of GPT-2, GPT-4 and GPT-4o, written out as code. Each branch quotes its part of the pattern."""

cimport cython
from libc.stdint cimport uint8_t, uint32_t

from tokenyard.kernel.core.basics cimport Bytes, Span
from tokenyard.kernel.core.chars cimport CharTable, read_value
from tokenyard.kernel.stages.matchers cimport Matcher
from tokenyard.kernel.stages.text cimport Text


cpdef enum PatternFamily:
    R50K
    CL100K
    O200K

cdef enum:
    # Sets of kinds, a bit each.
    LETTERS = 1 << UPPER | 1 << LOWER | 1 << UNCASED
    MARKS = 1 << MARK
    DIGITS = 1 << DIGIT
    NEWLINES = 1 << NEWLINE
    SLASHES = 1 << SLASH
    WHITE = 1 << SPACE | NEWLINES | 1 << BLANK
    SYMBOLS = 1 << SYMBOL | 1 << APOSTROPHE | SLASHES | MARKS  # [^\s\p{L}\p{N}]
    OPENERS = SYMBOLS | 1 << SPACE | 1 << BLANK  # [^\r\n\p{L}\p{N}]
    HEADS = 1 << UPPER | 1 << UNCASED | MARKS  # [\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]
    TAILS = 1 << LOWER | 1 << UNCASED | MARKS  # [\p{Ll}\p{Lm}\p{Lo}\p{M}]


@cython.final
cdef class PatternMatcher(Matcher):
    cdef CharTable kinds
    cdef PatternFamily family
    cdef uint32_t max_digits  # The most digits in one word.
    cdef bint contractions  # In the o200k family: a word takes a following `'s`, `'ll` and so on.
    cdef bint whole_trailing_space  # The pattern has `\s++$`, so white space that ends the text is one word.

    def __cinit__(
        self,
        CharTable kinds not None,
        PatternFamily family,
        uint32_t max_digits,
        bint contractions,
        bint whole_trailing_space,
    ):
        self.kinds, self.family, self.max_digits = kinds, family, max(max_digits, 1)
        self.contractions, self.whole_trailing_space = contractions, whole_trailing_space

    cdef int find(self, Text text, uint32_t start, uint32_t end) except -1 nogil:
        cdef uint32_t stop
        while start < end:
            if self.family == R50K:
                stop = self.r50k(text.data, start, end)
            else:
                if self.family == CL100K:
                    stop = self.cl100k(text.data, start, end)
                else:
                    stop = self.o200k(text.data, start, end)
                if stop == start:
                    stop = self.digits_or_symbols(text.data, start, end)
            if stop == start:
                stop = self.white_space(text, start, end)
            text.matches.push_back(Span(start, stop))
            start = stop
        return 0

    cdef inline uint32_t one(self, uint32_t kinds, Bytes data, uint32_t at, uint32_t end) noexcept nogil:
        """Past the next character if it is one of `kinds`. Like all that follow, returns `at` for no match."""
        cdef uint32_t after = at
        if at < end and kinds >> read_value(self.kinds, data, &after) & 1:
            return after
        return at

    cdef inline uint32_t run(self, uint32_t kinds, Bytes data, uint32_t at, uint32_t end) noexcept nogil:
        cdef uint32_t after = at
        while at < end and kinds >> read_value(self.kinds, data, &after) & 1:
            at = after
        return at

    cdef uint32_t r50k(self, Bytes data, uint32_t at, uint32_t end) noexcept nogil:
        cdef uint32_t stop = contraction(data, at, end, False)
        if stop > at:
            return stop
        # ` ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+`
        stop = at + (data[at] == b" " and at + 1 < end)
        cdef uint32_t first = 1 << read_value(self.kinds, data, &stop)
        if first & WHITE:
            return at
        return self.run(LETTERS if first & LETTERS else DIGITS if first & DIGITS else SYMBOLS, data, stop, end)

    cdef uint32_t cl100k(self, Bytes data, uint32_t at, uint32_t end) noexcept nogil:
        cdef uint32_t stop = contraction(data, at, end, True)
        if stop > at:
            return stop
        # `[^\r\n\p{L}\p{N}]?\p{L}+`
        cdef uint32_t first = self.one(OPENERS, data, at, end)
        stop = self.run(LETTERS, data, first, end)
        return stop if stop > first else at

    cdef uint32_t o200k(self, Bytes data, uint32_t at, uint32_t end) noexcept nogil:
        # `opener? head* tail+`, then `opener? head+ tail*`, each with a contraction if one follows.
        cdef uint32_t first = self.one(OPENERS, data, at, end)
        cdef uint32_t heads_end = first, last_tail = first, after = first, kind
        while heads_end < end:
            kind = 1 << read_value(self.kinds, data, &after)
            if not kind & HEADS:
                break
            heads_end = after
            if kind & TAILS:
                last_tail = after
        cdef uint32_t stop = self.run(TAILS, data, heads_end, end)
        if stop == heads_end:
            if last_tail > first:  # The heads give characters back until one can be the tail.
                stop = last_tail
            elif self.one(MARKS, data, at, end) > at:  # The opener is given back, and is the tail.
                stop = first
            elif heads_end == first:
                return at
        return contraction(data, stop, end, True) if self.contractions else stop

    cdef uint32_t digits_or_symbols(self, Bytes data, uint32_t at, uint32_t end) noexcept nogil:
        # `\p{N}{1,3}`
        cdef uint32_t stop = at, _
        for _ in range(self.max_digits):
            stop = self.one(DIGITS, data, stop, end)
        if stop > at:
            return stop
        # ` ?[^\s\p{L}\p{N}]+[\r\n]*`, where o200k also takes slashes with the newlines.
        cdef uint32_t first = at + (data[at] == b" ")
        stop = self.run(SYMBOLS, data, first, end)
        if stop == first:
            return at
        return self.run(NEWLINES | SLASHES if self.family == O200K else NEWLINES, data, stop, end)

    cdef uint32_t white_space(self, Text text, uint32_t at, uint32_t end) noexcept nogil:
        cdef uint32_t stop = at, last = at, after_newline = at, after = at, kind
        while stop < end:
            kind = 1 << read_value(self.kinds, text.data, &after)
            if not kind & WHITE:
                break
            last, stop = stop, after
            if kind == NEWLINES:
                after_newline = after
        if stop == end and self.whole_trailing_space and not text.text_continues:  # `\s++$`
            return stop
        if after_newline > at and self.family != R50K:  # `\s*[\r\n]+`
            return after_newline
        return last if stop < end and last > at else stop  # `\s+(?!\S)|\s+`


cdef inline uint32_t contraction(Bytes data, uint32_t at, uint32_t end, bint any_case) noexcept nogil:
    """`'s|'t|'re|'ve|'m|'ll|'d`"""
    if at + 1 >= end or data[at] != b"'":
        return at
    cdef uint8_t fold = 0x20 if any_case else 0
    cdef uint8_t first = data[at + 1] | fold, second = data[at + 2] | fold if at + 2 < end else 0
    if first in b"stmd":
        return at + 2
    if first in b"rv" and second == b"e" or first == second == b"l":
        return at + 3
    if any_case and data[at + 1] == 0xC5 and data[at + 2] == 0xBF:  # The long s, ſ, folds to s.
        return at + 3
    return at
