"""The simple stages that change text."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp
from libcpp.string cimport string

from tokenyard.kernel.basics cimport Span
from tokenyard.kernel.chars cimport CharTable, read_value, skip_back, skip_forward
from tokenyard.kernel.finders cimport Finder
from tokenyard.kernel.text cimport Rewriter, Text, keep, put
from tokenyard.kernel.vocabulary cimport Vocabulary, token_data, token_size

cdef enum:
    PADDED = 1


cdef class CharMap(Rewriter):
    """Replaces characters one by one, by ranges. A replacement of None keeps the character, between two spaces."""

    cdef CharTable rules
    cdef Vocabulary replacements

    def __cinit__(self, ranges):
        self.rules = CharTable()
        replacements = [b"", b""]
        for first, last, replacement in ranges:
            self.rules.fill(first, last, PADDED if replacement is None else len(replacements))
            replacements.append((replacement or "").encode())
        self.replacements = Vocabulary(replacements)

    cdef int rewrite(self, Text text, uint32_t start, uint32_t end) except -1 nogil:
        cdef uint32_t at, after = start, rule
        while after < end:
            at = after
            rule = read_value(self.rules, text.data, &after)
            if not rule:
                continue
            keep(text, start, at)
            start = after
            if rule == PADDED:
                put(text, b" ", 1, at, after)
                keep(text, at, after)
                put(text, b" ", 1, at, after)
            else:
                put(text, token_data(self.replacements, rule), token_size(self.replacements, rule), at, after)
        return keep(text, start, end)


cdef class ByteMap(Rewriter):
    """Spells each byte as a character."""

    cdef Vocabulary spellings

    def __cinit__(self, str alphabet):
        self.spellings = Vocabulary([alphabet[byte].encode() for byte in range(256)])

    cdef int rewrite(self, Text text, uint32_t start, uint32_t end) except -1 nogil:
        cdef uint32_t at
        cdef uint8_t byte
        for at in range(start, end):
            byte = text.data[at]
            put(text, token_data(self.spellings, byte), token_size(self.spellings, byte), at, at + 1)
        return 0


cdef class Replace(Rewriter):
    """With `to_last`, a replacement comes from only the last character of its match, as in `tokenizers`."""

    cdef Finder finder
    cdef string content
    cdef bint to_last

    def __cinit__(self, Finder finder not None, str content, bint to_last=False):
        self.finder, self.content, self.to_last = finder, content.encode(), to_last

    cdef int rewrite(self, Text text, uint32_t start, uint32_t end) except -1 nogil:
        cdef Span match
        cdef uint32_t last
        text.matches.clear()
        self.finder.find(text, start, end)
        for match in text.matches:
            keep(text, start, match.start)
            last = max(match.end, 1u) - 1
            start = last if self.to_last else min(match.start, last)
            put(text, self.content.data(), self.content.size(), start, last + 1)
            start = match.end
        return keep(text, start, end)


cdef class Prefix(Rewriter):
    """Puts a prefix before each piece that starts with none of `unless`, or only before the text's first."""

    cdef string prefix
    cdef Vocabulary unless
    cdef uint32_t exceptions
    cdef bint only_first

    def __cinit__(self, str prefix, unless=(), bint only_first=False):
        self.prefix, self.only_first = prefix.encode(), only_first
        self.unless, self.exceptions = Vocabulary([start.encode() for start in unless]), len(unless)

    cdef int rewrite(self, Text text, uint32_t start, uint32_t end) except -1 nogil:
        cdef uint32_t index, size
        if self.only_first and (text.origins[start].start if text.origins else start):
            return keep(text, start, end)
        for index in range(self.exceptions):
            size = token_size(self.unless, index)
            if size <= end - start and not memcmp(text.data + start, token_data(self.unless, index), size):
                return keep(text, start, end)
        put(text, self.prefix.data(), self.prefix.size(), start, start + 1)
        return keep(text, start, end)


cdef class Strip(Rewriter):
    cdef CharTable white
    cdef bint left, right

    def __cinit__(self, CharTable white not None, bint left, bint right):
        self.white, self.left, self.right = white, left, right

    cdef int rewrite(self, Text text, uint32_t start, uint32_t end) except -1 nogil:
        if self.left:
            start = skip_forward(self.white, text.data, start, end)
        if self.right:
            end = skip_back(self.white, text.data, start, end)
        return keep(text, start, end)
