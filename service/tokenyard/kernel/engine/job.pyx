"""One call's text, settings and result."""

cimport cython

from tokenyard.kernel.stages.text cimport BYTE, CHAR, UTF16

cdef dict UNITS = {"char": CHAR, "byte": BYTE, "utf16": UTF16}


@cython.final
cdef class Job:
    def __cinit__(self, bint wraps, bint parse_specials):
        self.text, self.segment, self.state, self.ids = Text(), Text(), ModelState(), Ids()
        self.wraps, self.text.parse_specials = wraps, parse_specials

    cdef int keep_ids(self, offset_unit) except -1:
        """Asks for the ids, and for their offsets too unless the unit is None."""
        self.keeps_ids, self.keeps_offsets = True, offset_unit is not None
        if self.keeps_offsets:
            self.unit = UNITS[offset_unit]
        return 0
