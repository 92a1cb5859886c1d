"""A text on its way through the pipeline, and the two kinds of stage that work on it."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize

from tokenyard.errors import LimitError

from tokenyard.kernel.core.basics cimport NO_ID, char_width
from tokenyard.kernel.core.utf8 cimport ascii_data, encoded_size, write_utf8

cdef size_t MAX_BYTES = 1 << 30  # Positions are 32 bits wide.


@cython.final
cdef class Text:
    """UTF-8 divided into parts. A part is an added token, or text that later stages go on with."""

    cdef int load(self, str text) except -1:
        cdef size_t size = encoded_size(text)
        check_size(size)
        self.source, self.data, self.size = text, ascii_data(text), size
        if not self.data:
            self.source = PyBytes_FromStringAndSize(NULL, size)
            self.data = <Bytes>PyBytes_AS_STRING(self.source)
            write_utf8(text, PyBytes_AS_STRING(self.source))
        if size:
            self.parts.push_back(Part(0, size, NO_ID))
        return 0

    cdef int track_origins(self, unit) except -1:
        """Labels each byte with its character's span in `unit`, so that offsets need no converting later."""
        cdef bint in_bytes = unit == "byte", in_utf16 = unit == "utf16"
        cdef uint32_t at = 0, width, index
        cdef Span span = Span(0, 0)
        self.own_origins.resize(self.size + 1)
        while at < self.size:
            width = char_width(self.data[at])
            span = Span(span.end, span.end + (width if in_bytes else 2 if in_utf16 and width == 4 else 1))
            for index in range(at, at + width):
                self.own_origins[index] = span
            at += width
        self.origins = self.own_origins.data()
        return 0

    cdef int adopt_draft(self) except -1 nogil:
        check_size(self.draft.size())
        self.own_data.swap(self.draft)
        self.draft.clear()
        self.data, self.size = <Bytes>self.own_data.data(), self.own_data.size()
        if self.origins:
            self.draft_origins.push_back(Span(0, 0))  # An empty vector's data would be NULL, which means untracked.
            self.own_origins.swap(self.draft_origins)
            self.draft_origins.clear()
            self.origins = self.own_origins.data()
        return 0


cdef int check_size(size_t size) except -1 nogil:
    if size > MAX_BYTES:
        raise LimitError("The text is over 1 GiB, as sent or once normalized. Send it in parts.")
    return 0


cdef class Stage(Rebuilt):
    """Stages never change once built, so threads share them."""

    cdef int apply(self, Text text) except -1 nogil:
        raise NotImplementedError


cdef class Normalizer(Stage):
    """Changes the bytes of each part, by writing it to the draft with `keep` and `put`."""

    cdef int apply(self, Text text) except -1 nogil:
        cdef Part part
        cdef size_t index, kept = 0, start
        for index in range(text.parts.size()):
            part, start = text.parts[index], text.draft.size()
            if part.id == NO_ID:
                self.normalize(text, part.start, part.end)
            else:
                keep(text, part.start, part.end)
            if text.draft.size() > start or part.id != NO_ID:
                text.parts[kept] = Part(start, text.draft.size(), part.id)
                kept += 1
        text.parts.resize(kept)
        return text.adopt_draft()

    cdef int normalize(self, Text text, uint32_t start, uint32_t end) except -1 nogil:
        raise NotImplementedError


cdef class Splitter(Stage):
    """Divides each part, by adding its parts to the draft's parts. No part may be empty."""

    cdef int apply(self, Text text) except -1 nogil:
        cdef Part part
        text.draft_parts.clear()
        for part in text.parts:
            if part.id == NO_ID:
                self.split(text, part.start, part.end)
            else:
                text.draft_parts.push_back(part)
        text.parts.swap(text.draft_parts)
        return 0

    cdef int split(self, Text text, uint32_t start, uint32_t end) except -1 nogil:
        raise NotImplementedError


@cython.final
cdef class Stages(Rebuilt):
    """Stages in order."""

    def __cinit__(self, stages):
        self.owned = tuple(stages)
        for stage in self.owned:
            self.stages.push_back(<PyObject*><Stage?>stage)

    def parts(self, str source, bint parse_specials=False):
        """The parts that the stages make of a text: each one's bytes, and its id if it is an added token."""
        cdef Text text = Text()
        cdef Part part
        text.load(source)
        text.track_origins("char")
        text.parse_specials = parse_specials
        run_stages(self, text)
        return [(text.data[part.start:part.end], None if part.id == NO_ID else part.id) for part in text.parts]
