"""A number for each Unicode character, 0 unless set."""

cimport cython
from libc.string cimport memcpy


@cython.final
cdef class CharTable:
    """Pages of 256 characters. Those never written share page 0, and the first 256 characters are page 1."""

    def __cinit__(self):
        self.values.resize(512)
        self.pages[0] = 1

    def __init__(self, ranges=()):
        for first, last, value in ranges:
            self.fill(first, last, value)

    def __getstate__(self):
        return (<char*>self.pages)[:sizeof(self.pages)], self.values.saved()

    def __setstate__(self, state):
        pages, values = state
        memcpy(self.pages, <char*>pages, sizeof(self.pages))
        self.values.use(values)

    cpdef fill(self, uint32_t first, uint32_t last, uint32_t value):
        cdef uint32_t code
        if last > 0x10FFFF:
            raise ValueError(f"{last:#x} is not a code point")
        for code in range(first, last + 1):
            if not self.pages[code >> 8]:
                self.pages[code >> 8] = self.values.size() >> 8
                self.values.resize(self.values.size() + 256)
            self.values[self.pages[code >> 8] << 8 | code & 0xFF] = value

    def __getitem__(self, character):
        return look_up(self, ord(character))

    def count_runs(self, str text):
        """How many runs of characters whose value is 0 the text has."""
        cdef Py_UCS4 character
        cdef bint outside = True, was_outside
        cdef size_t runs = 0
        for character in text:
            was_outside, outside = outside, look_up(self, character) != 0
            runs += was_outside & (not outside)
        return runs
