cimport cython
from libc.stdint cimport uint8_t, uint32_t

from tokenyard.kernel.basics cimport Bytes
from tokenyard.kernel.chars cimport CharTable
from tokenyard.kernel.vector cimport Rules

cdef enum:
    WINDOW = 16384  # Characters cut at a time.
    MAX_CUTS = WINDOW + 32


@cython.final
cdef class Cutter:
    cdef CharTable kinds
    cdef uint8_t ascii_kinds[128]
    cdef Rules rules
    cdef bint vectors
    cdef bint trailing_space_differs

    cdef uint32_t cut(self, Bytes data, uint32_t start, uint32_t end, uint32_t* ends) noexcept nogil
    cdef bint ends_specially(self, Bytes data, uint32_t end) noexcept nogil
