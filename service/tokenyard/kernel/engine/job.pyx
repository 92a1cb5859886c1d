"""One call's text, settings and result."""

cimport cython


@cython.final
cdef class Job:
    def __cinit__(self, str text not None, bint parse_specials):
        self.text, self.segment, self.state, self.ids = Text(), Text(), ModelState(), Ids()
        self.text.load(text)
        self.text.parse_specials = parse_specials
