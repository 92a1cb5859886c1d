"""Cuts text into the chunks that the cache remembers, with no branch on what it reads.

A cut is made only where the tokenizer is sure to give each side the same ids alone as together. It need not find
every word's end: a chunk that the cache misses goes through the real splitter. So a few rules, on the kinds of the four
characters around a gap, serve every family. They are in tokenizer/cuts.py.
"""

cimport cython

from tokenyard.kernel.basics cimport previous_char, read_char
from tokenyard.kernel.chars cimport look_up, read_value, value_at
from tokenyard.kernel.scanners cimport BLANK, EDGE, NEWLINE, SPACE
from tokenyard.kernel.vector cimport find_cuts_avx2, find_cuts_scalar, has_avx2, read_ascii_avx2, read_ascii_scalar
from tokenyard.kernel.vocabulary cimport Vocabulary, token_count, token_data, token_size

MAX_RULES = 8


@cython.final
cdef class Cutter:
    def __cinit__(self, CharTable kinds not None, rules, bint trailing_space_differs=False, bint vectors=True):
        """Each rule is four sets of kinds. It cuts in the middle of four characters that are each in their set."""
        self.kinds, self.trailing_space_differs, self.vectors = kinds, trailing_space_differs, vectors and has_avx2()
        if len(rules) > MAX_RULES:
            raise ValueError(f"a cutter takes at most {MAX_RULES} rules")
        for code in range(128):
            self.ascii_kinds[code] = look_up(kinds, code)
        for bit, rule in enumerate(rules):
            for side in range(4):
                for kind in range(16):
                    self.rules.by_kind[side][kind] |= (kind in rule[side]) << bit

    cdef uint32_t cut(self, Bytes data, uint32_t start, uint32_t end, uint32_t* ends) noexcept nogil:
        """Writes where the next chunks end, at least one and at most MAX_CUTS, and returns how many."""
        cdef uint8_t kinds[WINDOW + 128]
        cdef uint32_t positions[WINDOW + 128]
        cdef uint32_t at = start, filled = 1, stop, read, count, index
        kinds[0] = EDGE
        while True:
            stop = min(end, at + WINDOW - filled)
            while at < stop:
                if data[at] >= 0x80:
                    positions[filled] = at
                    kinds[filled] = look_up(self.kinds, read_char(data, &at))
                    filled += 1
                    continue
                if self.vectors:
                    read = read_ascii_avx2(self.ascii_kinds, data, at, stop, kinds + filled, positions + filled)
                else:
                    read = read_ascii_scalar(self.ascii_kinds, data, at, stop, kinds + filled, positions + filled)
                at, filled = at + read, filled + read
            kinds[filled] = EDGE
            filled += at == end
            if self.vectors:
                count = find_cuts_avx2(&self.rules, kinds, positions, filled - 3, ends)
            else:
                count = find_cuts_scalar(&self.rules, kinds, positions, filled - 3, ends)
            if at == end:
                ends[count] = end
                return count + 1
            if count:
                return count
            for index in range(3):  # One long chunk so far: go on from the gaps not yet decided.
                kinds[index], positions[index] = kinds[filled - 3 + index], positions[filled - 3 + index]
            filled = 3

    def chunks(self, str text not None):
        cdef bytes data = text.encode()
        cdef uint32_t ends[MAX_CUTS]
        cdef uint32_t start = 0, index
        found = []
        while start < len(data):
            for index in range(self.cut(data, start, len(data), ends)):
                found.append(data[start:ends[index]].decode())
                start = ends[index]
        return found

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
