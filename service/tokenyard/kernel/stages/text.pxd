cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport uint8_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from tokenyard.kernel.core.basics cimport Bytes, Part, Span
from tokenyard.kernel.core.saving cimport Rebuilt
from tokenyard.kernel.core.utf8 cimport Characters

cdef enum:
    LARGE_TEXT = 32 * 1024  # From this size, the work is worth releasing the GIL for.

cdef enum Unit:
    CHAR
    BYTE
    UTF16


@cython.final
cdef class Text:
    cdef Bytes data
    cdef uint32_t size
    cdef const Span* origins  # For each byte, where it came from in the text as sent. NULL if not tracked.
    cdef vector[Part] parts  # The text's added tokens, and the stretches or words between them.
    cdef bint parse_specials  # Whether text that spells a special token becomes that token.
    cdef bint text_continues  # More text follows this segment, so a pattern's `$` does not match at its end.

    # What a stage writes while it reads the above.
    cdef string draft
    cdef vector[Span] draft_origins
    cdef vector[Part] draft_parts
    cdef vector[Span] matches

    # What `data` and `origins` point into.
    cdef object source
    cdef uint8_t* converted  # The source in UTF-8, unless it is ASCII.
    cdef string own_data
    cdef vector[Span] own_origins

    cdef int load(self, str text) except -1
    cdef int read(self, Characters source) except -1 nogil
    cdef int track_origins(self, Unit unit) except -1 nogil
    cdef int adopt_draft(self) except -1 nogil


cdef class Stage(Rebuilt):
    cdef int apply(self, Text text) except -1 nogil


cdef class Normalizer(Stage):
    cdef int normalize(self, Text text, uint32_t start, uint32_t end) except -1 nogil


cdef class Splitter(Stage):
    cdef int split(self, Text text, uint32_t start, uint32_t end) except -1 nogil


@cython.final
cdef class Stages(Rebuilt):
    cdef tuple owned
    cdef vector[PyObject*] stages


cdef inline int run_stages(Stages stages, Text text) except -1 nogil:
    cdef size_t index
    for index in range(stages.stages.size()):
        (<Stage>stages.stages[index]).apply(text)
    return 0


cdef inline int keep(Text text, uint32_t start, uint32_t end) except -1 nogil:
    """Copies a stretch of the text to the draft."""
    if start == end:
        return 0
    text.draft.append(<const char*>text.data + start, end - start)
    if text.origins:
        text.draft_origins.insert(text.draft_origins.end(), text.origins + start, text.origins + end)
    return 0


cdef inline int put(Text text, const void* data, size_t size, uint32_t start, uint32_t end) except -1 nogil:
    """Writes bytes to the draft in place of a stretch of the text, which is not empty."""
    text.draft.append(<const char*>data, size)
    if text.origins:
        text.draft_origins.resize(text.draft.size(), Span(text.origins[start].start, text.origins[end - 1].end))
    return 0
