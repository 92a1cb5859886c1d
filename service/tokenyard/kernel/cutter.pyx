"""Cuts text into the chunks that the cache remembers, with no branch on what it reads.

A cut is made only where the tokenizer is sure to give each side the same ids alone as together. It need not find
every word's end: a chunk that the cache misses goes through the real splitter. So one table of decisions, by the kinds
of four characters in a row, serves every family. The rules are in tokenizer/cuts.py.
"""

cimport cython
from libc.stdint cimport uint16_t

from itertools import product

from tokenyard.kernel.basics cimport HIGH_BITS, load64, previous_char
from tokenyard.kernel.chars cimport look_up, read_value, value_at
from tokenyard.kernel.scanners cimport BLANK, EDGE, NEWLINE, SPACE
from tokenyard.kernel.vocabulary cimport Vocabulary, token_count, token_data, token_size


@cython.final
cdef class Cutter:
    def __cinit__(self, CharTable kinds not None, rule, bint trailing_space_differs=False):
        """`rule(a, b, c, d)` says whether to cut between characters of kinds b and c."""
        cdef uint32_t a, b, c, d
        self.kinds, self.trailing_space_differs = kinds, trailing_space_differs
        for a in range(128):
            self.ascii_kinds[a] = look_up(kinds, a)
        for a, b, c, d in product(range(EDGE + 1), range(EDGE), range(EDGE), range(EDGE + 1)):
            self.decisions[a << 12 | b << 8 | c << 4 | d] = rule(a, b, c, d)

    cdef uint32_t cut(self, Bytes data, uint32_t start, uint32_t end, uint32_t* ends) noexcept nogil:
        """Writes where the next chunks end, at least one and at most MAX_CUTS, and returns how many."""
        cdef size_t count = 0, at = start, previous = start, index, recent = EDGE * 0x1111
        cdef uint32_t after
        while at < end and (at < start + WINDOW or not count):
            if at + 8 <= end and not load64(data + at) & HIGH_BITS:
                for index in range(8):
                    recent = recent << 4 | self.ascii_kinds[data[at + index]]
                    ends[count] = previous
                    count += self.decisions[<uint16_t>recent]
                    previous = at + index
                at += 8
                continue
            index = min(at + 8, <size_t>end)
            while at < index:
                after = at
                recent = recent << 4 | read_value(self.kinds, data, &after)
                ends[count] = previous
                count += self.decisions[<uint16_t>recent]
                previous, at = at, after
        if at == end:
            ends[count] = previous
            count += self.decisions[<uint16_t>(recent << 4 | EDGE)]
            ends[count] = end
            count += 1
        return count

    cdef bint ends_specially(self, Bytes data, uint32_t end) noexcept nogil:
        """Whether the last chunk may split otherwise than it would in the middle of a text."""
        cdef uint32_t kind = value_at(self.kinds, data, previous_char(data, end))
        return self.trailing_space_differs and kind in (SPACE, NEWLINE, BLANK)


def kinds_side_by_side(Vocabulary vocabulary not None, CharTable kinds not None, excluded):
    """Each pair of kinds that stand next to each other inside some token."""
    cdef uint8_t[256] seen = [0] * 256
    cdef uint32_t id, at, previous, kind
    for id in range(token_count(vocabulary)):
        if id in excluded:
            continue
        at, previous = 0, EDGE
        while at < token_size(vocabulary, id):
            kind = read_value(kinds, token_data(vocabulary, id), &at)
            seen[(previous << 4 | kind) & 0xFF] = True
            previous = kind
    return {divmod(pair, 16) for pair in range(256) if seen[pair]}
