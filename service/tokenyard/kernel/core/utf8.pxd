from libc.stdint cimport uint8_t

cdef struct Characters:
    # A string's contents, which can be read without the GIL for as long as the string lives.
    const void* data
    size_t length
    size_t width  # Bytes for each character: 1, 2 or 4.
    bint is_ascii

cdef enum:
    UTF8_SLACK = 32  # `write_utf8` may write this many bytes past the end.

cdef Characters characters_of(object text) except *
cdef size_t encoded_size(Characters text) noexcept nogil
cdef size_t write_utf8(Characters text, uint8_t* out) noexcept nogil
