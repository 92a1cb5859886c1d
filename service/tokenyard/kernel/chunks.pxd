cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libcpp.vector cimport vector

from tokenyard.kernel.basics cimport Bytes, Piece, Span
from tokenyard.kernel.chars cimport CharTable
from tokenyard.kernel.job cimport Job
from tokenyard.kernel.model cimport Model
from tokenyard.kernel.text cimport Stages, Text


@cython.final
cdef class ChunkEncoder:
    cdef Stages stages
    cdef Model model
    cdef vector[uint8_t] is_special  # By id, but for the unknown token.
    cdef bint trims_offsets, keeps_prefix_space
    cdef CharTable white

    cdef int encode(self, Job job, uint32_t start, uint32_t end, bint is_cut_short) except -1 nogil
    cdef int encode_word(self, Job job, Bytes word, uint32_t size) except -1 nogil
    cdef int add_token(self, Job job, Piece added) except -1 nogil
    cdef Span origin(self, Text text, uint32_t start, uint32_t end, bint is_added) noexcept nogil
