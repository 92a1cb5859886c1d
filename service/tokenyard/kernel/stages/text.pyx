"""A text on its way through the pipeline, and the two kinds of stage that work on it."""

cimport cython
from libc.stdlib cimport free, malloc

from tokenyard.errors import LimitError

from tokenyard.kernel.core.basics cimport HIGH_BITS, NO_ID, char_width, load64
from tokenyard.kernel.core.utf8 cimport UTF8_SLACK, characters_of, encoded_size, write_utf8

cdef size_t MAX_BYTES = 1 << 30  # Positions are 32 bits wide.


@cython.final
cdef class Text:
    """UTF-8 divided into parts. A part is an added token, or text that later stages go on with."""

    def __dealloc__(self):
        free(self.converted)

    cdef int load(self, str text) except -1:
        self.source = text
        return self.read(characters_of(text))

    cdef int read(self, Characters source) except -1 nogil:
        """Starts again with this text, which the caller keeps alive."""
        cdef size_t size = source.length
        self.data = <Bytes>source.data
        self.origins = NULL
        if not source.is_ascii:
            # Room for the worst case spares a small text the pass that measures it.
            size = 4 * size if size < LARGE_TEXT else encoded_size(source)
        check_size(size)
        if not source.is_ascii:
            free(self.converted)
            self.data = self.converted = <uint8_t*>malloc(size + UTF8_SLACK)
            if not self.converted:
                raise MemoryError
            size = write_utf8(source, self.converted)
        self.size = size
        self.parts.clear()
        if size:
            self.parts.push_back(Part(0, size, NO_ID))
        return 0

    cdef int track_origins(self, Unit unit) except -1 nogil:
        """Labels each byte with its character's span in `unit`, so that offsets need no converting later."""
        self.own_origins.resize(self.size + 4)
        cdef Span* origins = self.own_origins.data()
        cdef Bytes data = self.data
        cdef size_t at = 0, size = self.size, index
        cdef uint32_t position = 0, width, units
        while at < size:
            if at + 16 <= size and not (load64(data + at) | load64(data + at + 8)) & HIGH_BITS:
                for index in range(16):
                    origins[at + index] = Span(position + index, position + index + 1)
                at, position = at + 16, position + 16
                continue
            width = char_width(data[at])
            units = width if unit == BYTE else 1 + (unit == UTF16 and width == 4)
            for index in range(4):  # Too many, which the next character overwrites, cost less than a branch.
                origins[at + index] = Span(position, position + units)
            at, position = at + width, position + units
        self.origins = origins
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
        text.track_origins(CHAR)
        text.parse_specials = parse_specials
        run_stages(self, text)
        return [(text.data[part.start:part.end], None if part.id == NO_ID else part.id) for part in text.parts]
